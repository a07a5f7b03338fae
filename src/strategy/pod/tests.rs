use super::*;
use crate::snapshot::{BaseImage, Builders};

const OUTPUT: &str = "example.com/built:nbv-1";

fn pod() -> Value {
    json!({"metadata": {"annotations": {}}, "spec": {
        "initContainers": [{"name": "git-clone", "image": "git", "volumeMounts": [{"name": "work", "mountPath": "/git"}],
            "command": ["git", "clone", "-b", "main", "https://example.com/r", "/git/repo"]}],
        "containers": [{"name": "main", "image": "python:3", "volumeMounts": [{"name": "work", "mountPath": "/workspace"}]}],
        "volumes": [{"name": "work", "emptyDir": {}}],
    }})
}

fn rebuild(pod: &Value, strategy: Strategy, options: &BuildOptions) -> Result<Rebuild, Refusal> {
    let observed = PullContext { pod, events: Vec::new(), builders: &Builders::default() };
    PlainPod::read(pod, None).rebuild(strategy, OUTPUT.to_owned(), &observed, options)
}

fn recipe_on(builders: &Builders, pod: &Value, strategy: Strategy) -> Result<Recipe, Refusal> {
    let observed = PullContext { pod, events: Vec::new(), builders };
    Ok(PlainPod::read(pod, None).rebuild(strategy, OUTPUT.to_owned(), &observed, &BuildOptions::default())?.recipe)
}

fn init_names(pod: &Value) -> Vec<&str> {
    items(&pod["spec"]["initContainers"]).map(|container| text(&container["name"])).collect()
}

#[test]
fn tekton_puts_the_sources_where_the_program_looks_and_drops_the_volume() {
    let Rebuild { recipe, pod } = rebuild(&pod(), Strategy::Tekton, &BuildOptions::default()).unwrap();
    assert_eq!(pod["spec"], json!({"containers": [{"name": "main", "image": OUTPUT}]}));
    assert_eq!(
        recipe.destination,
        Some(Destination { sources: "/workspace/repo".into(), writable: "/workspace".into() })
    );
    assert_eq!(recipe.base_image.as_deref(), Some("docker.io/library/python:3"));
}

#[test]
fn a_volume_that_is_still_needed_is_filled_from_the_image() {
    let edits: [fn(&mut Value); 4] = [
        |pod| pod["spec"]["volumes"][0] = json!({"name": "work", "persistentVolumeClaim": {"claimName": "c"}}),
        |pod| pod["spec"]["containers"][0]["securityContext"] = json!({"readOnlyRootFilesystem": true}),
        |pod| pod["spec"]["containers"][0]["volumeMounts"][0]["subPath"] = json!("repo"),
        |pod| {
            edit_list(&mut pod["spec"], "containers", |all| {
                all.push(json!({"name": "upload", "volumeMounts": [{"name": "work"}]}))
            })
        },
    ];
    for edit in edits {
        let mut original = pod();
        edit(&mut original);
        let built = rebuild(&original, Strategy::Tekton, &BuildOptions::default()).unwrap().pod;
        assert_eq!(init_names(&built), ["nbv-sources"]);
        assert_eq!(built["spec"]["initContainers"][0]["command"][5], "/nbv-volume/repo");
        assert_eq!(built["spec"]["volumes"], original["spec"]["volumes"]);
    }
}

#[test]
fn the_pre_built_image_undoes_any_chain_of_builds() {
    let options = BuildOptions::default();
    let mut current = pod();
    for strategy in [Strategy::S2i, Strategy::Tekton] {
        current = rebuild(&current, strategy, &options).unwrap().pod;
        let read = PlainPod::read(&current, Some("main"));
        assert_eq!((read.built_by, read.on_prebuilt_image(&options).unwrap()), (Some(strategy), pod()));
    }
}

#[test]
fn reads_the_record_that_version_1_wrote() {
    let record = include_str!("../../../tests/cases/recovery/prebuilt-v1.json");
    let built = json!({"metadata": {"annotations": {"strategy.nbv/prebuilt": record}},
        "spec": {"containers": [{"name": "main", "image": OUTPUT}]}});
    assert_eq!(PlainPod::read(&built, None).on_prebuilt_image(&BuildOptions::default()).unwrap(), pod());
}

#[test]
fn inline_credentials_are_never_carried_over() {
    let mut original = pod();
    original["spec"]["initContainers"][0]["command"][4] = json!("https://bot:s3cr3t@example.com/r");
    original["metadata"]["annotations"]["kubectl.kubernetes.io/last-applied-configuration"] =
        original.to_string().into();
    let refusal = rebuild(&original, Strategy::Tekton, &BuildOptions::default()).err().unwrap();
    assert!(refusal.suggestions[0].summary.contains("--git-secret"));

    let options = BuildOptions { git_secret: Some("git".into()), ..BuildOptions::default() };
    let Rebuild { recipe, pod } = rebuild(&original, Strategy::Tekton, &options).unwrap();
    assert!(!format!("{recipe:?} {pod}").contains("s3cr3t"));
    assert_eq!(recipe.destination.unwrap().sources, "/workspace/repo");
}

#[test]
fn asks_for_the_flag_of_what_it_cannot_find() {
    let advice = |pod: &Value| {
        rebuild(pod, Strategy::Tekton, &BuildOptions::default()).err().unwrap().suggestions.remove(0).summary
    };
    for (word, value, flag) in
        [(3, "$(REF)", "--git-ref"), (4, "$(URL)", "--git-url"), (5, "/elsewhere", "--clone-path")]
    {
        let mut original = pod();
        original["spec"]["initContainers"][0]["command"][word] = json!(value);
        assert_eq!(advice(&original), format!("pass {flag}"));
    }
    assert_eq!(advice(&json!({"spec": {"containers": [{"name": "main", "image": "a"}]}})), "pass --git-url");
}

#[test]
fn a_pod_without_a_clone_gets_one_for_the_pre_built_image() {
    let options = BuildOptions {
        git_url: Some("git://host/r".into()),
        prebuilt_image: Some("base".into()),
        ..BuildOptions::default()
    };
    let original = json!({"spec": {"containers": [{"name": "main", "image": "built"}]}});
    let pod = PlainPod::read(&original, None).on_prebuilt_image(&options).unwrap();
    assert_eq!(init_names(&pod), ["git-clone"]);
    let mounts = json!([{"name": "nbv-sources", "mountPath": "/opt/app-root/src"}]);
    assert_eq!(pod["spec"]["containers"], json!([{"name": "main", "image": "base", "volumeMounts": mounts}]));
}

#[test]
fn a_short_name_means_docker_hub_only_where_the_runtime_says_so() {
    let openshift = Builders { s2i: true, ..Builders::default() };
    let searched = recipe_on(&openshift, &pod(), Strategy::Tekton).unwrap();
    assert_eq!(searched.base_image.as_deref(), Some("python:3"));
    assert_eq!(searched.search_registries, ["registry.access.redhat.com", "docker.io"]);

    let mut on_crio = pod();
    on_crio["status"] = json!({"initContainerStatuses": [{"name": "git-clone", "containerID": "cri-o://4f2c"}]});
    let refusal = recipe_on(&Builders::default(), &on_crio, Strategy::Tekton).unwrap_err();
    assert_eq!(refusal.suggestions, ["pass --base-image".into()]);

    on_crio["status"]["containerStatuses"] = json!([{"name": "main", "imageID": "mirror.example/python@sha256:00"}]);
    let pulled = recipe_on(&Builders::default(), &on_crio, Strategy::Tekton).unwrap();
    assert_eq!(pulled.base_image.as_deref(), Some("mirror.example/python:3"));
}

#[test]
fn s2i_gets_a_pull_secret_only_for_an_image_that_may_need_it() {
    let public = BaseImage { image: "example.com/public".into(), is_public: true, ..BaseImage::default() };
    let builders = Builders { s2i: true, base_images: vec![public], ..Builders::default() };
    let internal = format!("{}/ml/base", crate::strategy::image::INTERNAL_REGISTRY);
    for (image, expected) in [("example.com/private", &["quay"][..]), ("example.com/public", &[]), (&internal, &[])] {
        let mut original = pod();
        original["spec"]["containers"][0]["image"] = image.into();
        original["spec"]["imagePullSecrets"] = json!([{"name": "default-dockercfg-x7k2p"}, {"name": "quay"}]);
        assert_eq!(recipe_on(&builders, &original, Strategy::S2i).unwrap().pull_secrets, expected, "{image}");
    }
}

#[test]
fn the_clone_gets_a_user_only_where_root_is_refused_and_none_is_given() {
    let options = BuildOptions { git_ref: Some("next".into()), ..BuildOptions::default() };
    for (of_pod, of_main, expected) in [
        (json!({"runAsNonRoot": true}), json!({}), json!(NOBODY)),
        (json!({}), json!({"runAsNonRoot": true}), json!(NOBODY)),
        (json!({"runAsNonRoot": true}), json!({"runAsUser": 7}), json!(7)),
        (json!({"runAsUser": 7}), json!({"runAsNonRoot": true}), Value::Null),
        (json!({"runAsNonRoot": true}), json!({"runAsNonRoot": false}), Value::Null),
    ] {
        let mut original = pod();
        original["spec"]["securityContext"] = of_pod;
        original["spec"]["containers"][0]["securityContext"] = of_main;
        let moved = PlainPod::read(&original, None).on_prebuilt_image(&options).unwrap();
        assert_eq!(moved["spec"]["initContainers"][0]["securityContext"]["runAsUser"], expected, "{original}");
    }
}
