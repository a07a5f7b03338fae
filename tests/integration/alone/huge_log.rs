use crate::support::namespace::{Namespace, pod, pod_spec};

#[test]
#[ignore = "needs a cluster"]
fn only_the_end_of_a_gigabyte_log_is_read() {
    let namespace = Namespace::new();
    // The pause lets the kubelet rotate the log before the last line, instead of just after it.
    let script = "yes $(seq -s x 2000) | head -c 1073741824; echo; sleep 15; echo 'KeyError: 7'; exit 1";
    namespace.create(&pod("it", pod_spec(script)));
    namespace.wait_for_phase("it", "Failed");
    let outcome = namespace.nbv("diagnose pod it -o json").run().exits(1).says("raised KeyError");
    assert!(outcome.stdout.len() < 10_000);
}
