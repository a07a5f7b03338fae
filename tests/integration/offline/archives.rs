//! gzip, tar and zip.

use std::io::{Cursor, Write};

use flate2::Compression;
use flate2::write::GzEncoder;
use serde_json::json;
use tar::{EntryType, Header};
use zip::CompressionMethod;
use zip::write::SimpleFileOptions;

use super::folders::healthy_pod;
use crate::support::saved::{Folder, diagnose, failed_pod, recording, verdicts};

const MISSING_MODULE: &str = "ModuleNotFoundError: No module named 'xgboost'\n";

type Files = [(String, Vec<u8>)];

fn file(name: &str, content: impl AsRef<[u8]>) -> (String, Vec<u8>) {
    (name.to_owned(), content.as_ref().to_vec())
}

fn failing() -> (String, Vec<u8>) {
    file("a.json", failed_pod("a", "").to_string())
}

fn gzip(content: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(content.as_ref()).unwrap();
    encoder.finish().unwrap()
}

/// Written by hand, because the library refuses names such as `../a`.
fn tar_entry(kind: EntryType, name: &[u8], size: u64, content: &[u8]) -> Vec<u8> {
    let mut header = Header::new_gnu();
    let short = &name[..name.len().min(100)];
    header.as_old_mut().name[..short.len()].copy_from_slice(short);
    header.set_entry_type(kind);
    header.set_size(size);
    if kind == EntryType::Symlink {
        header.set_link_name_literal(content).unwrap();
    }
    header.set_cksum();
    let long = (name.len() > 100).then(|| tar_entry(EntryType::GNULongName, b"@LongLink", name.len() as u64, name));
    let content = if size == 0 { &[] } else { content };
    let padding = vec![0; content.len().next_multiple_of(512) - content.len()];
    [&long.unwrap_or_default(), header.as_bytes().as_slice(), content, &padding].concat()
}

fn tar(files: &Files) -> Vec<u8> {
    let entry = |(name, content): &(String, Vec<u8>)| {
        tar_entry(EntryType::Regular, name.as_bytes(), content.len() as u64, content)
    };
    files.iter().flat_map(entry).chain([0; 1024]).collect()
}

fn zip_as(method: CompressionMethod, files: &Files) -> Vec<u8> {
    let mut writer = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in files {
        writer.start_file(name.as_str(), SimpleFileOptions::default().compression_method(method)).unwrap();
        writer.write_all(content).unwrap();
    }
    writer.finish().unwrap().into_inner()
}

fn zip(files: &Files) -> Vec<u8> {
    zip_as(CompressionMethod::Deflated, files)
}

#[test]
fn every_packing_gives_the_report_of_the_folder() {
    let pod = format!("must-gather/quay-io-{}/namespaces/ml/pods/a", "0".repeat(64));
    let mut files = vec![
        file("must-gather/shop.json.gz", gzip(recording("shop.json"))),
        file("must-gather/._shop.json", b"\0\x05\x16\x07"),
        file("must-gather/event-filter.html", "<html>"),
        file(&format!("{pod}/a.json"), failing().1),
        file(&format!("{pod}/main/main/logs/current.log"), format!("working\n{MISSING_MODULE}")),
    ];
    let folder = Folder::new();
    files.iter().for_each(|(name, content)| _ = folder.write(name, content));
    let unpacked = folder.nbv("diagnose -f must-gather -o json").run().exits(1);
    assert_eq!((verdicts(&unpacked).len(), &*verdicts(&unpacked)[0]), (12, "a runtime.missing-dependency"));

    files.reverse();
    let renamed = |rename: fn(&str) -> String| Vec::from_iter(files.iter().map(|it| file(&rename(&it.0), &it.1)));
    let whole = tar(&files);
    for (form, packed) in [
        ("tar", whole.clone()),
        ("tar.gz", gzip(&whole)),
        ("tar of .", tar(&renamed(|name| format!("./{name}")))),
        ("tar.gz padded with zeros", [gzip(&whole), vec![0; 9000]].concat()),
        ("two gzip streams", [gzip(&whole[..700]), gzip(&whole[700..])].concat()),
        ("zip", zip(&files)),
        ("zip from Windows", zip(&renamed(|name| name.replace('/', "\\")))),
        ("tar.gz in zip", zip(&[file("artifact.tgz", gzip(&whole))])),
        ("zip in tar.gz", gzip(tar(&[file("attachment", zip(&files))]))),
    ] {
        let folder = Folder::new();
        folder.write("within/download", &packed);
        let run = |path: &str| folder.nbv("diagnose -o json").file(path).run();
        for outcome in [run("within/download"), run("within"), diagnose(&packed)] {
            assert!(outcome.stdout == unpacked.stdout, "{form}: {outcome}\n{unpacked}");
        }
        assert_eq!(std::fs::read_dir(folder.path("within")).unwrap().count(), 1);
    }
}

#[test]
fn a_compressed_file_reads_as_the_plain_one() {
    for name in ["shop.json", "shop.describe.txt"] {
        assert_eq!(diagnose(gzip(recording(name))).exits(1).stdout, diagnose(recording(name)).stdout);
    }
    diagnose(gzip("nothing")).exits(3).says("standard input holds no Kubernetes object");
}

#[test]
fn a_log_may_be_compressed_or_alone_in_an_archive() {
    let folder = Folder::new();
    folder.write("pod.json", failing().1);
    let log = format!("{}{MISSING_MODULE}", "working\n".repeat(50_000));
    let with = |packed: &[u8]| {
        folder.write("log", packed);
        folder.nbv("diagnose -f pod.json --log main=log -o json").run()
    };
    let (plain, one) = (with(log.as_bytes()), [file("job.txt", &log)]);
    assert_eq!(verdicts(&plain), ["a runtime.missing-dependency"]);
    for packed in [gzip(&log), zip(&one), zip(&[file("inner", gzip(tar(&one)))])] {
        assert_eq!(with(&packed).stdout, plain.stdout);
        assert_eq!(folder.nbv("diagnose -f pod.json --log main=- -o json").run_with_input(packed).stdout, plain.stdout);
    }
    with(&zip(&[file("a", "1"), file("b", "2")])).exits(3).says("log holds 2 files").says("next:");
    with(&gzip(&log)[..200]).exits(3).says("log is cut short or corrupt");
}

#[test]
fn an_archive_that_is_cut_is_never_a_pass() {
    let files = [file("0-ok.yaml", healthy_pod()), failing()];
    let inner_zip = zip_as(CompressionMethod::Stored, &[file("0.zip", zip(&files[..1])), failing()]);
    for packed in [
        tar(&files),
        gzip(tar(&files)),
        zip(&files),
        inner_zip,
        gzip([&files[0].1, &b"---\n"[..], &files[1].1].concat()),
    ] {
        diagnose(&packed).exits(1);
        // Every end of a tar's block is among them.
        for length in (0..packed.len()).step_by(if packed.len() > 4096 { 512 } else { 128 }).chain([packed.len() - 1]) {
            let outcome = diagnose(&packed[..length]);
            assert!(matches!(outcome.code, 1 | 3), "at {length}: {outcome}");
        }
    }
    let whole = tar(&[failing(), file("ok.yaml", healthy_pod())]);
    let outcome = diagnose(&whole[..2048]).exits(1).says("ok.yaml in standard input is cut short or corrupt");
    assert_eq!(verdicts(&outcome), ["a runtime.app-error"]);
    diagnose(&zip(&files)[..300]).exits(3).says("standard input is cut short or corrupt").says("next: download");
}

#[test]
fn a_corrupt_archive_is_never_a_pass() {
    let (files, mut random) = ([file("0-ok.yaml", healthy_pod()), failing()], fastrand::Rng::with_seed(1));
    for packed in [gzip(tar(&files)), zip(&files)] {
        for _ in 0..30 {
            let (mut corrupt, at) = (packed.clone(), packed.len() - random.usize(1..450));
            corrupt[at] ^= 1 << random.u8(..8);
            let outcome = diagnose(corrupt);
            assert!(matches!(outcome.code, 1 | 3), "at {at}: {outcome}");
        }
    }
    // What follows the end of a tar, or a header that was zeroed, is not read.
    diagnose([tar(&files[..1]), tar(&files[1..])].concat()).exits(3).says("corrupt");
    let mut wrong_sum = gzip(tar(&files[..1]));
    *wrong_sum.iter_mut().nth_back(5).unwrap() ^= 1;
    diagnose(wrong_sum).exits(3).says("corrupt");
}

#[test]
fn a_name_is_only_text() {
    let token = format!("ghp_{}", "a1B2".repeat(9));
    let names = [
        "../../up.json",
        "/root.json",
        "a\x1b[2J\n::error::b.json",
        &format!("{token}.json"),
        &format!("{}/c.json", "x".repeat(9000)),
    ];
    let files: Vec<_> = names.iter().map(|name| file(name, "{")).chain([file("ok.yaml", healthy_pod())]).collect();
    for packed in [tar(&files), zip(&files)] {
        let folder = Folder::new();
        folder.write("dump", packed);
        let outcome = folder.nbv("diagnose -f dump").run().exits(3).says("dump/up.json").says("dump/root.json");
        let text = outcome.says("dump/(a long name)/c.json").to_string();
        assert!(!text.contains('\x1b') && !text.contains("\n::error") && !text.contains(&token), "{text}");
        assert_eq!(std::fs::read_dir(folder.0.path()).unwrap().count(), 1);
    }
}

#[test]
fn a_link_is_not_followed() {
    let folder = Folder::new();
    let outside = folder.write("a.json", failing().1);
    let with_link = |target: &[u8]| {
        let link = tar_entry(EntryType::Symlink, b"ml/link.json", 0, target);
        folder.write("dump", [link, tar(&[file("ok.yaml", healthy_pod())])].concat());
        folder.nbv("diagnose -f dump -o json").run()
    };
    assert_eq!(with_link(b"../ok.yaml").exits(0).json()["gaps"], json!([]));
    for target in [b"../../a.json", outside.as_os_str().as_encoded_bytes()] {
        with_link(target).exits(3).says("dump/ml/link.json is a link");
    }
}

#[test]
fn what_nbv_cannot_unpack_is_named() {
    diagnose(b"\x28\xb5\x2f\xfd\0").exits(3).says("packed in a way that nbv does not read").says("next: unpack it");
    let mut encrypted = zip(&[failing()]);
    let listed = memchr::memmem::rfind(&encrypted, b"PK\x01\x02").unwrap();
    (encrypted[6], encrypted[listed + 8]) = (1, 1);
    diagnose(encrypted).exits(3).says("a.json in standard input is encrypted");
    let mut of_bzip2 = zip(&[failing()]);
    (of_bzip2[8], of_bzip2[listed + 10]) = (12, 12);
    diagnose(of_bzip2).exits(3).says("packed in a way that nbv does not read");
    for empty in [zip(&[]), tar(&[file("README", "Hello")])] {
        diagnose(empty).exits(3).says("holds no Kubernetes object");
    }
}

#[test]
fn an_archive_past_a_limit_is_refused() {
    let nested = |layers| (0..layers).fold(failing().1, |inner, _| gzip(inner));
    diagnose(nested(6)).exits(1);
    diagnose(nested(7)).exits(3).says("past the limit of 6 layers");
    diagnose(tar_entry(EntryType::Regular, b"a.json", 17 << 30, b"")).exits(3).says("past the limit of 16384 MiB");
    diagnose(gzip(tar(&[file(&"x".repeat(2 << 20), "")]))).exits(3).says("corrupt");
    diagnose(tar(&[file(&format!("{}a.json", "d/".repeat(17)), failing().1)])).exits(3).says("nested too deeply");
    diagnose(tar(&[file(&format!("{}a.json", "d/".repeat(16)), failing().1)])).exits(1);
    let folders = tar_entry(EntryType::Directory, b"d/", 0, b"").repeat(200_001);
    diagnose(folders).exits(3).says("past the limit of 200000 entries");
    let mut piped_zip = vec![0; 257 << 20];
    piped_zip[..4].copy_from_slice(b"PK\x03\x04");
    diagnose(piped_zip).exits(3).says("past the limit of 256 MiB for a zip file in a pipe");
}

#[test]
fn text_that_has_the_mark_of_a_tar_file_is_text() {
    diagnose(format!("{:256}mustard\n{}", "#", failed_pod("a", ""))).exits(1);
}

#[test]
fn a_file_is_diagnosed_up_to_the_damage() {
    for name in ["shop.json", "shop.describe.txt"] {
        let (text, whole) = (recording(name), verdicts(&diagnose(recording(name))));
        let packed = gzip(&text);
        assert_eq!(verdicts(&diagnose(&packed[..packed.len() - 4]).says("is cut short or corrupt")), whole);
        for packed in [packed, tar(&[file(name, &text)])] {
            diagnose(&packed[..packed.len() * 9 / 10]).exits(1).says("is cut short or corrupt");
        }
    }
}
