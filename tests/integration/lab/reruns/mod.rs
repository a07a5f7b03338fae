//! Reruns of the finished jobs of ML operators.

mod kinds;
mod operator;
mod queues;
mod refusals;

use serde_json::{Value, json};

use crate::support::gangs::Merge;
use crate::support::namespace::Namespace;
use crate::support::proxy::{Fault, Proxy};
use crate::support::stage::{QUICKLY, scripted};
use crate::support::{api, eventually, repository};
use kinds::Run;
use operator::Operators;

fn name(object: &Value) -> &str {
    object["metadata"]["name"].as_str().unwrap()
}

/// The user `ci` gets the Roles in deploy/, and no others.
fn grant(namespace: &Namespace, roles: &[&str]) {
    for role in roles {
        namespace.kubectl(&format!("apply -f {}", repository(&format!("deploy/{role}-role.yaml")).display()));
        namespace.kubectl(&format!("create rolebinding {role} --role nbv-{role} --user ci"));
    }
}

#[test]
#[ignore = "needs a cluster"]
fn each_kind_is_copied_until_a_copy_succeeds_whichever_part_is_named() {
    std::thread::scope(|scope| {
        for runs in kinds::ALL.chunks(4) {
            scope.spawn(|| runs.iter().for_each(|&run| copies(run)));
        }
    });
}

fn copies(run: Run) {
    let (operators, proxy) = (Operators::of(&[run]), Proxy::passing());
    // As long as every operator takes, so that a successor's name must be cut.
    let origin = format!("train-{}", "x".repeat(if run == Run::Train { 27 } else { 40 }));
    operators.finish(&run.manifest(&origin, scripted("train", "evicted evicted succeeded")));
    let pod = format!("pod/{}", name(&operators.cast("train")[0]));
    let finding = &operators.nbv(&format!("diagnose {pod} -o json")).run().exits(1).json()["findings"][0];
    assert!(finding["shouldRetry"] == true && finding.to_string().contains("nbv retry"), "{run:?}: {finding}");

    operators.retry_through(&proxy, &format!("{} --dry-run", run.named(&origin))).run().exits(0).says("-retry1-");
    assert!(proxy.writes().is_empty(), "{run:?}: {:?}", proxy.writes());
    // Unlike nbv's own dry run, this refuses a field that the schema lacks.
    let collection = api::collection(run.api().0, run.api().1, &operators.name);
    let strictly = format!("{collection}?dryRun=All&fieldValidation=Strict");
    api::expect("POST", &strictly, Some(&proxy.last_sent(run.api().1)));

    let outcome = operators.retry_through(&proxy, &pod).run().exits(0).says("after 2 retries");
    assert_eq!(outcome.stderr.matches("Plan for").count(), 1, "one consent covers both: {outcome}");
    assert_eq!(operators.successors(run).len(), 2, "{run:?}");
    let is_expected = |path: &str| path.starts_with(&collection) || path.contains("/events");
    let writes = proxy.writes();
    assert!(writes.iter().all(|it| it.method != "DELETE" && is_expected(&it.path)), "{run:?}: {writes:?}");

    operators.nbv("diagnose").run().exits(0).says("since rerun with success");
    operators.retry(&run.named(&origin)).run().exits(0).says("needs no recovery");
}

#[test]
#[ignore = "needs a cluster"]
fn the_budget_is_one_for_a_train_job_its_job_set_and_its_job() {
    let operators = Operators::of(&[Run::Train]);
    operators.finish(&Run::Train.manifest("tune", scripted("tune", "evicted")));

    operators.retry("job/tune-node-0 --max-retries 1").run().exits(1).says("budget of 1 attempt");
    operators.retry("jobset/tune --max-retries 2").run().exits(1).says("budget of 2 attempts");
    operators.retry("--max-retries 2").run().exits(1).says("budget of 2 attempts");

    assert_eq!((operators.successors(Run::Train).len(), operators.lives("tune")), (2, 3));
    let origin = operators.get(Run::Train.api().0, "TrainJob", "tune").unwrap();
    let history = origin["metadata"]["annotations"]["recovery.nbv/history"].as_str().unwrap();
    let history: Value = serde_json::from_str(history).unwrap();
    assert!(history["version"] == 1 && history["attempts"][1]["object"]["kind"] == "TrainJob", "{history}");
}

#[test]
#[ignore = "needs a cluster"]
fn a_run_that_is_killed_at_its_create_finishes_from_a_version_1_journal() {
    let (run, (caught, trap)) = (Run::ApacheSpark, std::sync::mpsc::channel());
    let operators = Operators::of(&[run]);
    operators.finish(&run.manifest("etl", scripted("etl", "evicted succeeded")));
    let proxy = Proxy::start(move |request| {
        if !(request.is_write() && request.method == "POST") {
            return Fault::Pass;
        }
        request.replay();
        caught.send(()).unwrap();
        Fault::Stall
    });
    let mut killed = operators.retry_through(&proxy, &run.named("etl")).spawn();
    trap.recv_timeout(crate::support::PATIENCE).unwrap();
    killed.kill().unwrap();
    killed.wait().unwrap();
    let files = std::fs::read_dir(operators.folder.path().join("nbv/journal")).unwrap().map(|it| it.unwrap().path());
    let journal = files.into_iter().find(|path| path.extension().is_some_and(|it| it == "json")).unwrap();
    let journal: Value = serde_json::from_slice(&std::fs::read(journal).unwrap()).unwrap();
    assert!(journal["version"] == 1 && journal["pending"]["action"]["do"] == "rerun", "{journal}");

    operators.retry(&run.named("etl")).run().exits(0).says("an earlier run was cut off").says("after 1 retry");

    assert_eq!(operators.successors(run).len(), 1);
}

#[test]
#[ignore = "needs a cluster"]
fn more_memory_goes_to_the_role_that_ran_out_and_takes_a_new_consent() {
    let operators = Operators::of(&[Run::PyTorch]);
    let mut pod = scripted("train", "oom-killed oom-killed succeeded");
    pod["containers"][0]["resources"] = json!({"limits": {"memory": "64Mi"}});
    operators.finish(&Run::PyTorch.manifest("train", pod));
    operators.retry("pytorchjob/train").run().exits(1).says("needs --max-memory").says("--max-memory 128Mi");

    let outcome = operators.nbv(&format!("diagnose --fix --max-memory 200Mi {QUICKLY}")).run().exits(0);

    let outcome =
        outcome.says("from 64Mi to 128Mi, for role worker").says("of role worker has a memory limit of 200Mi");
    assert_eq!(outcome.stderr.matches("Plan for").count(), 2);
    let roles = &operators.successors(Run::PyTorch)[1]["spec"]["pytorchReplicaSpecs"];
    let limit = |role: &str| roles[role]["template"]["spec"]["containers"][0]["resources"]["limits"]["memory"].clone();
    assert_eq!([limit("Master"), limit("Worker")], ["64Mi", "200Mi"]);
}

#[test]
#[ignore = "needs a cluster"]
fn the_fixing_role_reruns_a_ray_job_and_hears_of_the_cluster_that_stays() {
    let operators = Operators::of(&[Run::Ray]);
    let labelled = json!({"metadata": {"labels": {"team": "ml"}}});
    operators.finish(&Run::Ray.manifest("fit", scripted("fit", "evicted succeeded")).with(labelled));
    operators.kubectl("create role read --verb get,list,watch --resource rayjobs.ray.io,rayclusters.ray.io");
    operators.kubectl("create rolebinding read --role read --user ci");
    grant(&operators, &["diagnose"]);
    operators.retry("rayjob/fit --as ci --dry-run").run().exits(1).says("may not patch rayjob").says("create rayjob");

    grant(&operators, &["fix"]);
    let report = eventually("the role to take effect", || {
        let outcome = operators.retry("rayjob/fit --as ci -o json").run();
        if outcome.stdout.contains("may not") { Err(outcome.to_string()) } else { Ok(outcome.exits(0).json()) }
    });

    let warning = report["recoveries"][0]["warnings"][0].as_str().unwrap();
    let (_, command) = warning.split_once("kubectl ").unwrap();
    // The role may not delete the cluster, so the admin does.
    api::kubectl(&command.replace(" --as ci ", " "));
    let clusters = operators.list(kinds::RAY, "RayCluster");
    assert!(clusters.len() == 1 && name(&clusters[0]).contains("-retry1-"), "{warning}");
    let successor = &operators.successors(Run::Ray)[0];
    assert!(successor["spec"]["jobId"].is_null() && successor["metadata"]["labels"]["team"] == "ml");
}
