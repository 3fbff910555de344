//! `for` loops.

use super::{Object, Result, Tracer};

impl Tracer {
    /// Runs `body` for each item of `items`.
    ///
    /// # Errors
    /// Those of `body`, and if there are no items to loop over.
    pub fn repeat(
        &self,
        items: &Object,
        names: &mut [Option<Object>],
        body: &mut dyn FnMut(Object, &mut [Option<Object>]) -> Result<()>,
    ) -> Result<()> {
        for position in 0..self.labelled("for", || self.length(items))? {
            body(self.get_item(items, &Object::from(position as i128))?, names)?;
        }
        Ok(())
    }
}
