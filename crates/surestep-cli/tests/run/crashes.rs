//! Streamed runs that are short of memory or disk, refused late, or killed.

use std::fs::{self, File};
use std::io::Write;
use std::process::Command;
use std::time::Duration;

use crate::Folder;
use crate::shell::{OWN_MOUNTS, SURESTEP, can_mount, shell};

/// Makes `zeros.npy`, which takes no room on disk. Its last element is 1.
fn with_zeros(len: u64) -> Folder {
    let folder = Folder::new();
    folder.npy("zeros.npy", "<f8", false, &format!("{len},"), &[]);
    let mut file = File::options().append(true).open(folder.0.path().join("zeros.npy")).unwrap();
    file.set_len(file.metadata().unwrap().len() + 8 * (len - 1)).unwrap();
    file.write_all(&1_f64.to_le_bytes()).unwrap();
    folder
}

#[test]
fn a_file_larger_than_the_address_space_is_reduced() {
    let script = "ulimit -v 200000; $0 run -e 'sum(x + 1)' x=zeros.npy --memory 10000000 --threads 1";
    assert_eq!(shell(&with_zeros(50_000_000), &[], script), (Some(0), "result = 50000001.0\n".into()));
}

#[test]
fn a_refusal_at_the_last_element_leaves_every_file() {
    with_zeros(1_000_000).fails(1, "y=1/(1-x) x=zeros.npy --out x=new.npy --memory 2000000", "[999999]");
}

#[test]
fn a_write_that_fails_part_way_leaves_every_file() {
    let folder = with_zeros(1_000_000);
    let before = folder.contents();
    let script = "trap '' XFSZ; ulimit -f 4000; $0 run -e 'n = 1; y = x + 1' x=zeros.npy --out n=n.npy --out y=x.npy";
    let (status, message) = shell(&folder, &[], script);
    assert!(status == Some(2) && message.contains("x.npy: File too large"), "{message}");
    assert!(folder.contents() == before);
}

#[test]
fn outputs_that_a_disk_cannot_take_are_refused() {
    if !can_mount() {
        return;
    }
    let folder = with_zeros(200_000);
    let mount = "mkdir -p small && mount -t tmpfs -o size=2m none small";
    // Each would fit alone.
    let run = "$0 run -e 'y = x + 1' x=zeros.npy --out x=small/x.npy --out y=small/y.npy";
    let script = format!("{mount} && echo old > small/y.npy && {run}; echo $?; ls -A small; cat small/y.npy");
    let (_, message) = shell(&folder, OWN_MOUNTS, &script);
    assert!(message.starts_with("1\ny.npy\nold\nrefused: the outputs take 3200256 bytes"), "{message}");
}

#[test]
fn two_disks_of_one_size_are_counted_apart() {
    if !can_mount() {
        return;
    }
    let script = "for disk in a b; do mkdir $disk; mount -t tmpfs -o size=2m none $disk; done
        $0 run -e 'y = x + 1' x=zeros.npy --out x=a/x.npy --out y=b/y.npy && ls -A a b";
    assert_eq!(shell(&with_zeros(200_000), OWN_MOUNTS, script), (Some(0), "a:\nx.npy\n\nb:\ny.npy\n".into()));
}

/// Without `/proc`, a draft needs a name, as it does on NFS or macOS.
#[test]
fn a_named_draft_goes_at_a_signal_or_with_the_next_command() {
    if !can_mount() {
        return;
    }
    let start = "mount -t tmpfs none /proc
        $0 run -e 'y = sin(x)' x=zeros.npy --out y=x.npy --isa interpreter --threads 1 &
        until [ -s .x.npy.ss-txn/draft-* ]; do kill -0 $! || exit; sleep 0.01; done
        $0 run -e 'sum(x)' x=x.npy; ls .x.npy.ss-txn | cut -c 1-5";
    let end = "wait $! 2> /dev/null; echo $?";
    let replace = "$0 run -e 'y = x + 1' x=x.npy --out y=x.npy; ls -A; $0 run -e 'sum(x)' x=x.npy";
    let cases = [
        (format!("{start}; kill -TERM $!; {end}; ls -A"), "143\nx.npy\nzeros.npy\n"),
        (format!("{start}; kill -KILL $!; {end}; {replace}"), "137\nx.npy\nzeros.npy\nresult = 10.0\n"),
    ];
    for (script, expected) in cases {
        assert_eq!(shell(&with_zeros(100_000_000), OWN_MOUNTS, &script).1, format!("result = 7.0\ndraft\n{expected}"));
    }
}

#[test]
fn a_killed_run_leaves_every_file_and_no_other() {
    let folder = with_zeros(20_000_000);
    let old = fs::read(folder.0.path().join("x.npy")).unwrap();
    let arguments = "run -e y=sin(x) x=zeros.npy --out y=x.npy --isa interpreter --threads 1";
    let mut child = Command::new(SURESTEP).args(arguments.split(' ')).current_dir(folder.0.path()).spawn().unwrap();
    let written = |id: u32| {
        let counts = fs::read_to_string(format!("/proc/{id}/io")).unwrap();
        counts.lines().find_map(|line| line.strip_prefix("wchar: ")?.parse::<u64>().ok()).unwrap()
    };
    while written(child.id()) < 100_000 {
        assert!(child.try_wait().unwrap().is_none());
        std::thread::sleep(Duration::from_millis(1));
    }
    child.kill().unwrap();
    assert_eq!(child.wait().unwrap().code(), None);
    assert_eq!(fs::read(folder.0.path().join("x.npy")).unwrap(), old);
    assert_eq!(fs::read_dir(folder.0.path()).unwrap().count(), 2);
}
