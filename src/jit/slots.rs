//! The functions of a code cache, by handle.

use alloc::vec::Vec;
use core::ops::{Index, IndexMut};

use super::FragmentId;
use super::fragment::Fragment;

/// Holds every function that takes up space, which one that is freed does until nothing runs it.
#[derive(Default)]
pub(super) struct Slots {
    slots: Vec<Option<(u32, Fragment)>>,
    /// The next handle for each empty slot.
    vacant: Vec<FragmentId>,
}

const RESIDENT: &str = "the cache's records name only functions that it holds";

impl Slots {
    pub fn insert(&mut self, fragment: Fragment) -> FragmentId {
        let id = self.vacant.pop().unwrap_or_else(|| {
            self.slots.push(None);
            FragmentId::first(self.slots.len() - 1)
        });
        self.slots[id.index as usize] = Some((id.generation, fragment));
        id
    }

    pub fn remove(&mut self, id: FragmentId) -> Fragment {
        // A slot that has used up its generations stays empty.
        self.vacant.extend(id.generation.checked_add(1).map(|generation| FragmentId { generation, ..id }));
        self.slots[id.index as usize].take().expect(RESIDENT).1
    }

    pub fn get(&self, id: FragmentId) -> Option<&Fragment> {
        let (generation, fragment) = self.slots.get(id.index as usize)?.as_ref()?;
        (*generation == id.generation).then_some(fragment)
    }
}

impl Index<FragmentId> for Slots {
    type Output = Fragment;

    fn index(&self, id: FragmentId) -> &Fragment {
        self.get(id).expect(RESIDENT)
    }
}

impl IndexMut<FragmentId> for Slots {
    fn index_mut(&mut self, id: FragmentId) -> &mut Fragment {
        let slot = self.slots[id.index as usize].as_mut();
        &mut slot.filter(|slot| slot.0 == id.generation).expect(RESIDENT).1
    }
}
