//! The compiled loop nests and matrix products that a runtime's steps share.

use std::hash::BuildHasher;
use std::sync::{Arc, Mutex, PoisonError};

use hashbrown::HashTable;
use surestep_fork::delay_forks;
use surestep_fusion::Statistics;
use surestep_ir::Storage;
use surestep_native::{CompileError, Isa, NestKernel, ProductKernel};
use surestep_pointwise::nest::Nest;

const MOST_KERNELS: usize = 4096;
/// So that a few very long programs cannot take more than many short ones.
const MOST_TERMS: usize = 1 << 21;

#[derive(Debug, Default)]
pub(crate) struct Store {
    hasher: foldhash::fast::RandomState,
    contents: Mutex<Contents>,
}

#[derive(Debug, Default)]
struct Contents {
    entries: HashTable<Entry>,
    /// At most one for each pair of float types and instruction set, so none is evicted.
    products: Vec<(Isa, Arc<ProductKernel>)>,
    statistics: Statistics,
}

#[derive(Debug)]
struct Entry {
    hash: u64,
    isa: Isa,
    kernel: Arc<NestKernel>,
    /// The number of lookups before the last one that found it.
    last_used: u64,
}

impl Store {
    pub(crate) fn statistics(&self) -> Statistics {
        self.with_contents(|contents| contents.statistics)
    }

    /// The kernel for a nest, and whether it was here already. It compiles its code later, outside the lock.
    pub(crate) fn kernel(&self, nest: &Nest, isa: Isa) -> Result<(Arc<NestKernel>, bool), CompileError> {
        let hash = self.hasher.hash_one((nest, isa));
        self.with_contents(|contents| {
            let Contents { entries, statistics, .. } = contents;
            let now = statistics.hits + statistics.misses;
            if let Some(entry) = entries.find_mut(hash, |entry| entry.isa == isa && entry.kernel.nest() == nest) {
                entry.last_used = now;
                statistics.hits += 1;
                return Ok((entry.kernel.clone(), true));
            }
            let kernel = Arc::new(NestKernel::new(nest.clone(), isa)?);
            entries
                .insert_unique(hash, Entry { hash, isa, kernel: kernel.clone(), last_used: now }, |entry| entry.hash);
            statistics.misses += 1;
            statistics.stored_plans += 1;
            statistics.stored_operations += nest.formula.terms().len();
            while contents.statistics.stored_plans > MOST_KERNELS || contents.statistics.stored_operations > MOST_TERMS
            {
                contents.evict();
            }
            Ok((kernel, false))
        })
    }

    /// The kernel for matrix products of these types.
    pub(crate) fn product_kernel(&self, operands: [Storage; 2], isa: Isa) -> Result<Arc<ProductKernel>, CompileError> {
        self.with_contents(|Contents { products, .. }| {
            if let Some((_, kernel)) =
                products.iter().find(|(own, kernel)| (*own, kernel.operands()) == (isa, operands))
            {
                return Ok(kernel.clone());
            }
            let kernel = Arc::new(ProductKernel::new(operands, isa)?);
            products.push((isa, kernel.clone()));
            Ok(kernel)
        })
    }

    fn with_contents<R>(&self, work: impl FnOnce(&mut Contents) -> R) -> R {
        delay_forks(|| work(&mut self.contents.lock().unwrap_or_else(PoisonError::into_inner)))
    }
}

impl Contents {
    /// Drops the eighth that has been unused for longest, so that few insertions have to look through them all.
    fn evict(&mut self) {
        let mut times: Vec<_> = self.entries.iter().map(|entry| entry.last_used).collect();
        let newest_evicted = *times.select_nth_unstable(self.entries.len() / 8).1;
        for entry in self.entries.extract_if(|entry| entry.last_used <= newest_evicted) {
            self.statistics.evicted_plans += 1;
            self.statistics.stored_plans -= 1;
            self.statistics.stored_operations -= entry.kernel.nest().formula.terms().len();
        }
    }
}
