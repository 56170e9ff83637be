//! Which addresses of this process can be accessed.

use std::io;
use std::ops::Range;

#[derive(Clone)]
pub struct Mapping {
    pub addresses: Range<usize>,
    pub is_writable: bool,
}

/// The memory that can be read, in the order of its addresses.
pub fn readable_mappings() -> io::Result<Vec<Mapping>> {
    let mut merged: Vec<Mapping> = Vec::new();
    for mapping in crate::system::readable_regions()? {
        match merged.last_mut() {
            Some(last) if last.addresses.end == mapping.addresses.start && last.is_writable == mapping.is_writable => {
                last.addresses.end = mapping.addresses.end;
            }
            _ => merged.push(mapping),
        }
    }
    Ok(merged)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_stack_is_writable_and_code_is_not() {
        let mappings = readable_mappings().unwrap();
        let is_writable = |address| Some(mappings.iter().find(|it| it.addresses.contains(&address))?.is_writable);
        let addresses = [&raw const mappings as usize, readable_mappings as *const () as usize, 0];
        assert_eq!(addresses.map(is_writable), [Some(true), Some(false), None]);
    }
}
