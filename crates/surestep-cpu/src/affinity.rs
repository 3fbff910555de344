//! Which CPUs a thread may run on. Only Linux tells or obeys; elsewhere every answer is `None`.

pub(crate) use system::{confine, current_cpu, process_cpus};

#[cfg(target_os = "linux")]
mod system {
    use rustix::process::getpid;
    use rustix::thread::{CpuSet, sched_getaffinity, sched_getcpu, sched_setaffinity};

    /// Gives the thread its former mask back when dropped.
    pub(crate) struct Confinement(CpuSet);

    impl Drop for Confinement {
        fn drop(&mut self) {
            // Fails only if all those CPUs have been taken away, and then there is nothing to go back to.
            let _ = sched_setaffinity(None, &self.0);
        }
    }

    /// Confines this thread to `cpus`, unless the system refuses.
    pub(crate) fn confine(cpus: &[u32]) -> Option<Confinement> {
        let before = sched_getaffinity(None).ok()?;
        let mut mask = CpuSet::new();
        cpus.iter().map(|&cpu| cpu as usize).filter(|&cpu| cpu < CpuSet::MAX_CPU).for_each(|cpu| mask.set(cpu));
        sched_setaffinity(None, &mask).ok()?;
        Some(Confinement(before))
    }

    /// The main thread's CPUs, ascending. The kernel has already cut them down to the cpuset.
    pub(crate) fn process_cpus() -> Option<Vec<u32>> {
        let mask = sched_getaffinity(Some(getpid())).ok()?;
        Some((0..CpuSet::MAX_CPU as u32).filter(|&cpu| mask.is_set(cpu as usize)).collect())
    }

    pub(crate) fn current_cpu() -> Option<u32> {
        sched_getcpu().try_into().ok()
    }
}

#[cfg(not(target_os = "linux"))]
mod system {
    pub(crate) fn confine(_cpus: &[u32]) -> Option<()> {
        None
    }

    pub(crate) fn process_cpus() -> Option<Vec<u32>> {
        None
    }

    pub(crate) fn current_cpu() -> Option<u32> {
        None
    }
}
