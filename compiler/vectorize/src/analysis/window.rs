//! Accesses whose lanes lie close together, at distances that are constants.
//!
//! They need no gather or scatter. The *window* of memory from the lowest element to the highest is moved, and shuffled.

use crate::MARGIN;
use crate::prepare::index::Site;

/// The most elements in a window, for each one that is accessed.
const MAX_SPREAD: usize = 2;

pub struct Window {
    /// The bytes from the address at distance zero, without the sites' offsets, to the window.
    pub start: i64,
    /// In elements.
    pub length: usize,
    /// The element that each lane of the first site accesses, then each of the second, and so on.
    pub places: Vec<usize>,
}

impl Window {
    /// `distances` are those of the lanes' indices. Gives nothing if they are spread too far, or if two stores meet.
    pub fn new(sites: &[Site], distances: Vec<i64>) -> Option<Self> {
        let first = &sites[0];
        let of_site = |site: &Site| {
            let (unit, offset) = (site.unit(), site.offset);
            distances.iter().map(move |distance| distance.checked_mul(unit)?.checked_add(offset))
        };
        let offsets: Vec<i64> = sites.iter().flat_map(of_site).collect::<Option<_>>()?;
        let start = *offsets.iter().min()?;
        let place = |offset: &i64| {
            let bytes = offset.checked_sub(start).filter(|bytes| bytes % first.bytes() == 0)?;
            usize::try_from(bytes / first.bytes()).ok().filter(|&place| place < MAX_SPREAD * offsets.len())
        };
        let places: Vec<usize> = offsets.iter().map(place).collect::<Option<_>>()?;
        let window = Self { start, length: places.iter().max()? + 1, places };
        let fits_margin = window.length as u64 * first.bytes() as u64 <= MARGIN / 2;
        (fits_margin && !first.access.volatile && !(first.stored.is_some() && window.has_repeats())).then_some(window)
    }

    /// Whether some element is accessed more than once.
    pub fn has_repeats(&self) -> bool {
        self.sources().iter().flatten().count() < self.places.len()
    }

    /// For each element, which of the [`places`](Self::places) it is.
    pub fn sources(&self) -> Vec<Option<usize>> {
        let mut sources = vec![None; self.length];
        self.places.iter().enumerate().for_each(|(source, &place)| sources[place] = Some(source));
        sources
    }
}
