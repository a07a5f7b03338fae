//! Claims and mounts in states that the lab cannot reach.

use super::*;

const UNBOUND: &str = "pod has unbound immediate PersistentVolumeClaims";

fn mounting() -> Value {
    spec(json!({"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]}))
}

fn claim(phase: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": "data"}, "status": {"phase": phase},
        "spec": {"storageClassName": "disk", "accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "5Gi"}}}})
}

fn class(provisioner: &str) -> Value {
    json!({"apiVersion": "storage.k8s.io/v1", "kind": "StorageClass", "metadata": {"name": "disk"}, "provisioner": provisioner})
}

fn volume(name: &str, size: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": name},
        "spec": {"storageClassName": "disk", "accessModes": ["ReadWriteOnce"], "capacity": {"storage": size}}})
}

#[test]
fn a_provisioners_refusal_gives_the_detail() {
    for (message, detail) in [
        ("claim Selector is not supported", "selector"),
        (
            "rpc error: code = InvalidArgument desc = Volume capabilities MULTI_NODE_MULTI_WRITER not supported",
            "access-mode",
        ),
        ("NodePath only supports ReadWriteOnce and ReadWriteOncePod (1.22+) access modes", "access-mode"),
        ("googleapi: Error 403: Quota 'SSD_TOTAL_GB' exceeded. Limit: 500.0 in region us-east1", "quota"),
        ("rpc error: code = ResourceExhausted desc = no enough space left on VG", "capacity"),
        ("RequestLimitExceeded: Request limit exceeded", "provisioner"),
        ("UnauthorizedOperation: You are not authorized to perform this operation", "provisioner"),
    ] {
        let failure = event(&claim(""), "Warning", "ProvisioningFailed", message);
        let objects = [pending("web", UNBOUND).with(mounting()), claim("Pending"), class("csi.example.com"), failure];
        assert_eq!(lines(&report("", &objects)), [format!("web volume.unbound-claim/{detail} data")], "{message}");
    }
}

#[test]
fn the_volume_that_was_most_likely_meant_decides() {
    let taken = || volume("taken", "5Gi").with(spec(json!({"claimRef": {"namespace": "ml", "name": "other"}})));
    let elsewhere = || volume("other", "5Gi").with(spec(json!({"storageClassName": "tape"})));
    for (volumes, detail) in [
        (vec![taken(), volume("small", "1Gi")], "capacity"),
        (vec![taken(), elsewhere()], "volume-taken"),
        (vec![taken().with(json!({"status": {"phase": "Released"}})), volume("small", "1Gi")], "volume-taken"),
        (vec![elsewhere()], "storage-class"),
        (vec![elsewhere().with(spec(json!({"volumeMode": "Block"})))], "provisioner"),
    ] {
        let objects = [vec![claim("Pending"), class("kubernetes.io/no-provisioner")], volumes].concat();
        let report = report("pvc/data", &objects);
        assert_eq!(lines(&report), [format!("data volume.unbound-claim/{detail} data")]);
        assert_eq!(report["findings"][0]["confidence"], "likely", "a file may lack volumes");
    }
}

#[test]
fn a_volume_in_use_does_not_hide_a_missing_class() {
    let held = |name, size| volume(name, size).with(spec(json!({"claimRef": {"namespace": "hr", "name": "other"}})));
    let taken = |size| held("pvc-0a1b", size);
    let gone = event(&claim(""), "Warning", "ProvisioningFailed", "storageclass.storage.k8s.io \"disk\" not found");
    let classless = |object: Value| object.with(spec(json!({"storageClassName": null})));
    for size in ["1Gi", "5Gi"] {
        for objects in
            [vec![claim("Pending"), taken(size), gone.clone()], [claim("Pending"), taken(size)].map(classless).into()]
        {
            assert_eq!(lines(&report("pvc/data", &objects)), ["data volume.unbound-claim/storage-class data"]);
        }
    }
    let by_hand = [claim("Pending"), held("nfs-1", "5Gi"), gone];
    assert_eq!(lines(&report("pvc/data", &by_hand)), ["data volume.unbound-claim/volume-taken data"]);
}

#[test]
fn a_pod_without_a_verdict_waits_for_the_provisioner_and_not_for_the_scheduler() {
    let at = |time: &str| json!(format!("2027-01-04T{time}Z"));
    let old = || json!({"metadata": {"creationTimestamp": at("11:00:00")}, "status": {"phase": "Pending"}});
    let node = json!({"metadata": {"annotations": {"volume.kubernetes.io/selected-node": "n1"}}});
    let (unselected, web) = (claim("Pending").with(old()), pod("web", json!({})).with(mounting()).with(old()));
    let selected = unselected.clone().with(node);
    let said = |r#type, reason, message, since| {
        event(&claim(""), r#type, reason, message)
            .with(json!({"firstTimestamp": at(since), "lastTimestamp": at("11:05:00")}))
    };
    let silent = |since| said("Normal", "ExternalProvisioning", "Waiting for a volume to be created", since);
    let refusal = || said("Warning", "ProvisioningFailed", "only supports ReadWriteOnce access modes", "11:00:00");
    let nominated = json!({"status": {"nominatedNodeName": "n1"}});
    let gave_up = || verdict("SchedulerError", "running PreBind plugin \"VolumeBinding\": binding volumes: timed out");
    let deferring = class("csi.example.com").with(json!({"volumeBindingMode": "WaitForFirstConsumer"}));
    let deferred = said("Normal", "WaitForFirstConsumer", "waiting for first consumer", "11:00:00");
    for (state, claim, event, expected) in [
        (json!({}), &selected, silent("11:00:00"), "web volume.unbound-claim/provisioner data"),
        (nominated, &selected, silent("11:00:00"), "web volume.unbound-claim/provisioner data"),
        (json!({}), &selected, refusal(), "web volume.unbound-claim/access-mode data"),
        (gave_up(), &selected, refusal(), "web volume.unbound-claim/access-mode data"),
        (gave_up(), &unselected, refusal(), "web volume.unbound-claim/access-mode data"),
        (json!({}), &selected, silent("11:04:55"), ""),
        (json!({}), &unselected, deferred, "web schedule.no-scheduler/- web"),
    ] {
        let objects = [web.clone().with(state), claim.clone(), deferring.clone(), event];
        assert_eq!(lines(&report("", &objects)).join(", "), expected, "{objects:?}");
    }
}

#[test]
fn a_claim_that_is_bound_or_only_waits_is_no_warning() {
    let web = pod("web", json!({})).with(json!({"status": {"phase": "Succeeded"}}));
    let waiting = event(&claim(""), "Normal", "WaitForFirstConsumer", "waiting for first consumer to be created");
    for others in [vec![claim("Bound")], vec![claim("Pending"), waiting], vec![claim("")], vec![claim("Pending")]] {
        assert!(lines(&report("", &[vec![web.clone()], others].concat())).is_empty());
    }
    let lost = claim("Lost").with(spec(json!({"volumeName": "gone"})));
    assert_eq!(lines(&report("", &[web, lost])), ["data volume.unbound-claim/missing data"]);
}

#[test]
fn a_volume_ties_its_pod_to_a_node() {
    let rule = json!({"matchExpressions": [{"key": HOSTNAME, "operator": "In", "values": ["n1"]}]});
    let local = volume("local", "5Gi").with(spec(json!({"nodeAffinity": {"required": {"nodeSelectorTerms": [rule]}}})));
    let web =
        pending("web", "1 node(s) were unschedulable, 1 node(s) had volume node affinity conflict").with(mounting());
    let with = |other: Value| {
        let bound = claim("Bound").with(spec(json!({"volumeName": "local"})));
        lines(&report("", &[web.clone(), bound, local.clone(), node("n0", json!({})), other]))
    };
    let cordoned = node("n1", json!({})).with(spec(json!({"unschedulable": true})));
    assert_eq!(with(cordoned), ["n1 schedule.cordoned/- n1", "^web schedule.cordoned/- n1"]);
    assert_eq!(with(node("n2", json!({}))), ["web schedule.affinity/node-affinity data"]);
}

#[test]
fn a_failed_mount_names_its_kind_and_its_claim() {
    let creating = json!({"name": "main", "state": {"waiting": {"reason": "ContainerCreating"}}});
    let status = json!({"status": {"phase": "Pending", "containerStatuses": [creating]}});
    let web = pod("web", json!({})).with(on("n0")).with(mounting()).with(status);
    for (message, expected) in [
        ("Multi-Attach error for volume \"pv\" Volume is already used by pod(s) other", "multi-attach data"),
        ("MountVolume.SetUp failed for volume \"pv\" : mount.nfs: access denied by server", "auth data"),
        ("MountVolume.SetUp failed for volume \"pv\" : rpc error: code = PermissionDenied desc = no", "auth data"),
        ("failed for volume \"pv\" : driver name a.b not found in the list of registered CSI drivers", "driver data"),
        (
            "MountVolume.NewMounter initialization failed for volume \"pv\" : path \"/mnt/a\" does not exist",
            "host-path pv",
        ),
        ("failed for volume \"logs\" : hostPath type check failed: /logs is not a directory", "host-path web"),
        ("MountVolume.SetUp failed for volume \"pv\" : mount.nfs: Connection timed out", "- data"),
    ] {
        let bound = claim("Bound").with(spec(json!({"volumeName": "pv"})));
        let objects = [event(&web, "Warning", "FailedMount", message), web.clone(), bound];
        assert_eq!(lines(&report("", &objects)), [format!("web volume.mount-failed/{expected}")], "{message}");
    }
}

#[test]
fn old_descriptions_are_read_too() {
    let outcome = nbv("diagnose -f tests/cases/claims-and-nodes/old-kubectl.txt -o json pvc/data").run().exits(1);
    assert_eq!(lines(&outcome.json()), ["data volume.unbound-claim/volume-taken data"]);
    let outcome = nbv("diagnose -f tests/cases/claims-and-nodes/old-kubectl.txt -o json node/n1").run().exits(1);
    assert_eq!(lines(&outcome.json()), ["n1 node.runtime-down/- n1"]);
}
