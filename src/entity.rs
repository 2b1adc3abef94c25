//! Typed 32-bit indices, and the flat arrays that they index.

use alloc::vec::Vec;
use core::marker::PhantomData;
use core::ops::{Index, IndexMut, Range};

/// An index of one kind of thing.
pub(crate) trait Id: Copy {
    fn new(index: usize) -> Self;
    fn index(self) -> usize;
}

/// Declares an [`Id`] that prints with a prefix.
macro_rules! id {
    ($(#[$doc:meta])* $vis:vis struct $name:ident($prefix:literal)) => {
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        $vis struct $name(pub(crate) u32);

        impl $crate::entity::Id for $name {
            #[inline(always)]
            fn new(index: usize) -> Self {
                Self(index as u32)
            }

            #[inline(always)]
            fn index(self) -> usize {
                self.0 as usize
            }
        }

        impl core::fmt::Display for $name {
            fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
                write!(f, "{}{}", $prefix, self.0)
            }
        }

        impl core::fmt::Debug for $name {
            fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
                core::fmt::Display::fmt(self, f)
            }
        }
    };
}

pub(crate) use id;

/// A vector indexed by one kind of id.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct IdVec<K, V>(Vec<V>, PhantomData<K>);

impl<K: Id, V> IdVec<K, V> {
    #[inline(always)]
    pub fn push(&mut self, value: V) -> K {
        self.0.push(value);
        K::new(self.0.len() - 1)
    }

    /// Whether a push needs no more memory. After this test one calls nothing.
    #[inline(always)]
    pub fn has_room(&self) -> bool {
        self.0.len() != self.0.capacity()
    }

    pub fn pop(&mut self) -> Option<V> {
        self.0.pop()
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.0.len()
    }

    #[inline(always)]
    pub fn get(&self, id: K) -> Option<&V> {
        self.0.get(id.index())
    }

    #[inline(always)]
    pub fn as_slice(&self) -> &[V] {
        &self.0
    }

    /// The entries as a slice, so that a loop over them keeps their address and number in registers.
    #[inline(always)]
    pub fn as_mut_slice(&mut self) -> &mut [V] {
        &mut self.0
    }

    pub fn ids(&self) -> impl DoubleEndedIterator<Item = K> + ExactSizeIterator + use<K, V> {
        (0..self.0.len()).map(K::new)
    }

    pub fn iter(&self) -> core::slice::Iter<'_, V> {
        self.0.iter()
    }

    #[inline(always)]
    pub fn clear(&mut self) {
        self.0.clear();
    }

    /// Makes it hold `values`, in the memory that it already has.
    pub fn refill(&mut self, values: impl IntoIterator<Item = V>) {
        self.0.clear();
        self.0.extend(values);
    }

    /// Adds copies of `value` until it has `len` entries.
    pub fn grow(&mut self, len: usize, value: V)
    where
        V: Clone,
    {
        self.0.resize(len.max(self.0.len()), value);
    }

    /// Makes it `len` copies of `value`, in the memory that it already has.
    pub fn reset(&mut self, len: usize, value: V)
    where
        V: Clone,
    {
        self.0.clear();
        self.0.resize(len, value);
    }
}

impl<K, V> Default for IdVec<K, V> {
    fn default() -> Self {
        IdVec(Vec::new(), PhantomData)
    }
}

impl<K: Id, V> Index<K> for IdVec<K, V> {
    type Output = V;

    #[inline(always)]
    fn index(&self, id: K) -> &V {
        &self.0[id.index()]
    }
}

impl<K: Id, V> IndexMut<K> for IdVec<K, V> {
    #[inline(always)]
    fn index_mut(&mut self, id: K) -> &mut V {
        &mut self.0[id.index()]
    }
}

/// The entries of `list`, which is in order of key, under `key`.
pub(crate) fn under<K: Ord, T>(list: &[(K, T)], key: K) -> impl Iterator<Item = &T> {
    let rest = &list[list.partition_point(|entry| entry.0 < key)..];
    rest.iter().take_while(move |entry| entry.0 == key).map(|entry| &entry.1)
}

/// A run of neighbours in some pool.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    #[inline(always)]
    pub fn new(range: Range<usize>) -> Span {
        Span { start: range.start as u32, end: range.end as u32 }
    }

    /// Appends `items` to `pool`, and says where they went.
    #[inline(always)]
    pub fn append<T>(pool: &mut Vec<T>, items: impl IntoIterator<Item = T>) -> Span {
        let start = pool.len();
        // Most runs are too short to repay a call of `memcpy`.
        items.into_iter().for_each(|item| pool.push(item));
        Span::new(start..pool.len())
    }

    #[inline(always)]
    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    #[inline(always)]
    pub fn len(self) -> usize {
        (self.end - self.start) as usize
    }

    #[inline(always)]
    pub fn is_empty(self) -> bool {
        self.start == self.end
    }
}

/// A cheap hash, in which every bit depends on every bit of `key`.
#[inline(always)]
pub(crate) fn mix(key: u64) -> u64 {
    let product = u128::from(key ^ 0x243f_6a88_85a3_08d3) * 0x9e37_79b9_7f4a_7c15;
    product as u64 ^ (product >> 64) as u64
}

/// The FNV-1a hash of a name or some other short list.
#[inline]
pub(crate) fn hash_bytes(bytes: impl Iterator<Item = u8>) -> u32 {
    bytes.fold(0x811c_9dc5, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193))
}

/// Sorts by heap, in a tenth of the code that the library's sort takes for each type. Most lists here are short or in order.
pub(crate) fn sort<T: Ord>(list: &mut [T]) {
    sort_by(list, |a, b| a < b);
}

/// The same in the order that `is_less` gives. Entries that tie may come out in either order.
pub(crate) fn sort_by<T>(list: &mut [T], is_less: impl Fn(&T, &T) -> bool) {
    let sift = |heap: &mut [T], mut parent: usize| {
        while let Some(first) = Some(2 * parent + 1).filter(|&first| first < heap.len()) {
            let child = first + usize::from(first + 1 < heap.len() && is_less(&heap[first], &heap[first + 1]));
            if !is_less(&heap[parent], &heap[child]) {
                break;
            }
            heap.swap(parent, child);
            parent = child;
        }
    };
    if !list.is_sorted_by(|a, b| !is_less(b, a)) {
        (0..list.len() / 2).rev().for_each(|parent| sift(list, parent));
        for end in (1..list.len()).rev() {
            list.swap(0, end);
            sift(&mut list[..end], 0);
        }
    }
}

/// `offset` rounded up to a multiple of `alignment`, which is a power of two, with no division.
#[inline(always)]
pub(crate) const fn align_up(offset: u32, alignment: u32) -> u32 {
    (offset + alignment - 1) & !(alignment - 1)
}

/// Sorts `keys` from [`heaviest_first`], and gives their indices. All who sort by weight share the code of this one sort.
#[inline(never)]
pub(crate) fn sorted(keys: &mut [u64]) -> impl Iterator<Item = usize> {
    keys.sort_unstable();
    keys.iter().map(|&key| key as u32 as usize)
}

/// A key by which the greater of two weights that are not negative comes first, and else the lesser `index`.
#[inline]
pub(crate) fn heaviest_first(weight: f32, index: usize) -> u64 {
    u64::from(!weight.to_bits()) << 32 | index as u64
}
