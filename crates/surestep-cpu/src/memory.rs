//! How much memory the process may use.

use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use sysinfo::{MemoryRefreshKind, System};

/// The bytes of memory that this process may use: the machine's, or less if its cgroup or one above has a limit.
///
/// Swap is not counted, and memory in use is not subtracted. It is read once. `None` if the system does not tell.
pub fn memory_limit() -> Option<u64> {
    static LIMIT: LazyLock<Option<u64>> = LazyLock::new(|| {
        let mut system = System::new();
        system.refresh_memory_specifics(MemoryRefreshKind::nothing().with_ram());
        let machine = Some(system.total_memory()).filter(|&bytes| bytes > 0);
        let memberships = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
        machine.into_iter().chain(cgroup_limit(Path::new("/sys/fs/cgroup"), &memberships)).min()
    });
    *LIMIT
}

/// The least limit on the cgroups in `memberships`, the text of `/proc/self/cgroup`, or on any above them.
///
/// `sysinfo` can tell this too, but asking it about a process raises that process's limit on open files.
fn cgroup_limit(mount: &Path, memberships: &str) -> Option<u64> {
    let limit_of = |membership: &str| {
        let (controllers, group) = membership.split_once(':')?.1.split_once(":/")?;
        let file = match controllers {
            "" => "memory.max",
            _ if controllers.split(',').any(|name| name == "memory") => "memory.limit_in_bytes",
            _ => return None,
        };
        // A container may have its own group at the mount point, and none of the path. The last ancestor finds that.
        let files = Path::new(group).ancestors().map(|group| mount.join(controllers).join(group).join(file));
        files.filter_map(|file| fs::read_to_string(file).ok()?.trim().parse::<u64>().ok()).min()
    };
    memberships.lines().filter_map(limit_of).min()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn limit(memberships: &str, files: &[(&str, &str)]) -> Option<u64> {
        let mount = tempfile::tempdir().unwrap();
        for (name, text) in files {
            let path = mount.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, format!("{text}\n")).unwrap();
        }
        cgroup_limit(mount.path(), memberships)
    }

    #[test]
    fn the_tightest_group_on_the_way_up_counts() {
        let files =
            [("a/memory.max", "900"), ("a/b/memory.max", "700"), ("a/b/c/memory.max", "max"), ("d/memory.max", "1")];
        assert_eq!(limit("0::/a/b/c\n", &files), Some(700));
        assert_eq!(limit("0::/\n", &files), None);
    }

    #[test]
    fn version_one_follows_the_memory_controller() {
        let files = [("memory/job/memory.limit_in_bytes", "500"), ("memory/other/memory.limit_in_bytes", "1")];
        assert_eq!(limit("5:cpu,cpuacct:/other\n4:memory:/job\n0::/other\n", &files), Some(500));
    }

    #[test]
    fn a_container_finds_its_group_at_the_mount_point() {
        assert_eq!(limit("0::/\n", &[("memory.max", "300")]), Some(300));
        assert_eq!(limit("4:memory:/docker/3f2a\n", &[("memory/memory.limit_in_bytes", "300")]), Some(300));
    }
}
