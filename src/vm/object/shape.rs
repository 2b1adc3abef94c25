//! Shapes. Objects that got the same properties in the same order share one, so one comparison finds a property.

use std::ops::{Index, IndexMut};

use byteorder::ByteOrder;
use hashbrown::HashMap;

use super::Class;
use crate::vm::heap::Ref;
use crate::vm::heap::layout::object::{INLINE, OVERFLOW};
use crate::vm::heap::layout::{VALUE_BYTES, values};
use crate::vm::machine::Machine;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Key {
    Index(u32),
    /// An atom that spells no index.
    Name(Ref),
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub struct Attributes: u8 {
        const WRITABLE = 1;
        const ENUMERABLE = 2;
        const CONFIGURABLE = 4;
    }
}

impl Attributes {
    pub const HIDDEN: Attributes = Attributes::WRITABLE.union(Attributes::CONFIGURABLE);
}

/// A shape's index, above whether it is one object's own, above its class.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct ShapeId(pub u32);

impl ShapeId {
    pub const CLASS_MASK: u32 = 31;
    const OWN: u32 = 32;
    const INDEX_SHIFT: u32 = 6;
    pub const DEFAULT_INLINE: u32 = 4;
    pub const MAX_INLINE: u32 = 32;

    #[inline(always)]
    pub fn class(self) -> Class {
        Class::ALL[(self.0 & Self::CLASS_MASK) as usize]
    }

    #[inline(always)]
    pub fn is(self, class: Class) -> bool {
        self.0 & Self::CLASS_MASK == class as u32
    }

    /// If so, its objects are extensible, are not prototypes, and have no index among their properties.
    #[inline(always)]
    pub fn is_shared(self) -> bool {
        self.0 & Self::OWN == 0
    }

    fn index(self) -> usize {
        (self.0 >> Self::INDEX_SHIFT) as usize
    }
}

/// Where a property's value is: an offset in the object, or in its overflow.
#[derive(Clone, Copy, Default)]
pub struct Location {
    pub offset: u32,
    pub overflows: bool,
}

#[derive(Default)]
pub struct Shape {
    pub prototype: Ref,
    /// How many properties fit in the object.
    pub inline: u32,
    /// The shared shape that lacks the last property.
    pub parent: Option<ShapeId>,
    /// By slot. Deleting a property leaves a gap.
    pub(super) keys: Vec<Option<(Key, Attributes)>>,
    pub(super) children: HashMap<(Key, Attributes), ShapeId>,
    pub(super) own: Option<Box<Own>>,
    is_marked: bool,
    is_free: bool,
}

/// What a shape has if only one object has it. That makes the object a dictionary.
#[derive(Default)]
pub(super) struct Own {
    pub slots: HashMap<Key, u32>,
    pub is_inextensible: bool,
    pub has_indices: bool,
    pub has_fixed_length: bool,
    /// If the object is a prototype, the shapes with no property that its heirs start with.
    pub heirs: Option<Vec<ShapeId>>,
    /// The most properties that an heir has had no room for.
    pub room_for_heirs: u32,
}

impl Shape {
    pub fn slots(&self) -> u32 {
        self.keys.len() as u32
    }

    pub fn properties(&self) -> impl DoubleEndedIterator<Item = (Key, Attributes)> {
        self.keys.iter().flatten().copied()
    }

    pub fn location(&self, slot: u32) -> Location {
        match slot.checked_sub(self.inline) {
            None => Location { offset: INLINE + slot * VALUE_BYTES, overflows: false },
            Some(index) => Location { offset: values::at(index), overflows: true },
        }
    }

    pub fn find(&self, key: Key) -> Option<(u32, Attributes)> {
        let slot = match &self.own {
            Some(own) => *own.slots.get(&key)? as usize,
            None => self.keys.iter().position(|entry| entry.is_some_and(|entry| entry.0 == key))?,
        };
        self.keys[slot].map(|(_, attributes)| (slot as u32, attributes))
    }

    /// Whether its id changes when its properties do, as it does for all but plain dictionaries.
    pub fn is_stable(&self) -> bool {
        self.own.as_ref().is_none_or(|own| own.heirs.is_some())
    }
}

#[derive(Default)]
pub struct Shapes {
    all: Vec<Shape>,
    free: Vec<u32>,
    /// The shapes that objects with no prototype start with.
    orphans: Vec<ShapeId>,
    /// The shape of an object that is being allocated.
    pub newborn: Option<ShapeId>,
}

impl Index<ShapeId> for Shapes {
    type Output = Shape;

    #[inline]
    fn index(&self, id: ShapeId) -> &Shape {
        &self.all[id.index()]
    }
}

impl IndexMut<ShapeId> for Shapes {
    fn index_mut(&mut self, id: ShapeId) -> &mut Shape {
        &mut self.all[id.index()]
    }
}

impl Shapes {
    /// Gives the shape unless it was marked already.
    #[inline]
    pub fn mark(&mut self, id: ShapeId) -> Option<&Shape> {
        (!std::mem::replace(&mut self[id].is_marked, true)).then_some(&self[id])
    }

    pub fn sweep(&mut self) {
        let marks = Vec::from_iter(self.all.iter().map(|shape| shape.is_marked));
        self.orphans.retain(|id| marks[id.index()]);
        for (index, shape) in (0..).zip(&mut self.all) {
            if std::mem::take(&mut shape.is_marked) {
                shape.children.retain(|_, id| marks[id.index()]);
                shape
                    .own
                    .iter_mut()
                    .flat_map(|own| &mut own.heirs)
                    .for_each(|heirs| heirs.retain(|id| marks[id.index()]));
            } else if !shape.is_free {
                *shape = Shape { is_free: true, ..Shape::default() };
                self.free.push(index);
            }
        }
    }
}

impl<B: ByteOrder> Machine<'_, B> {
    pub(super) fn add_shape(&mut self, class: Class, shape: Shape) -> ShapeId {
        self.heap.charge(2 * size_of::<Shape>() + size_of_val(&shape.keys[..]));
        let bits = class as u32 | if shape.own.is_some() { ShapeId::OWN } else { 0 };
        let index = self.shapes.free.pop().unwrap_or_else(|| {
            self.shapes.all.push(Shape::default());
            self.shapes.all.len() as u32 - 1
        });
        self.shapes.all[index as usize] = shape;
        ShapeId(index << ShapeId::INDEX_SHIFT | bits)
    }

    /// The shape of a new object.
    #[inline]
    pub fn root_shape(&mut self, class: Class, prototype: Ref, inline: u32) -> ShapeId {
        let own = (prototype != 0).then(|| &self.shapes[self.shape_of(prototype)].own);
        let known = own.map_or(Some(&self.shapes.orphans), |own| own.as_ref()?.heirs.as_ref());
        let found = known.into_iter().flatten().find(|&&id| id.is(class) && self.shapes[id].inline == inline);
        found.copied().unwrap_or_else(|| self.add_root_shape(class, prototype, inline))
    }

    #[cold]
    fn add_root_shape(&mut self, class: Class, prototype: Ref, inline: u32) -> ShapeId {
        let id = self.add_shape(class, Shape { prototype, inline, ..Shape::default() });
        if prototype == 0 { &mut self.shapes.orphans } else { self.make_prototype(prototype) }.push(id);
        id
    }

    /// The shared shape with one more property.
    pub(super) fn child_shape(&mut self, id: ShapeId, property: (Key, Attributes)) -> ShapeId {
        let Shape { prototype, inline, ref keys, ref children, .. } = self.shapes[id];
        if let Some(&child) = children.get(&property) {
            return child;
        }
        let keys = [keys, &[Some(property)][..]].concat();
        let child = self.add_shape(id.class(), Shape { prototype, inline, keys, parent: Some(id), ..Shape::default() });
        self.shapes[id].children.insert(property, child);
        child
    }

    #[inline(always)]
    pub fn address(&self, object: Ref, location: Location) -> u32 {
        location.offset + if location.overflows { self.arena.word(object + OVERFLOW) } else { object }
    }

    pub(super) fn slot_address(&self, object: Ref, slot: u32) -> u32 {
        self.address(object, self.shapes[self.shape_of(object)].location(slot))
    }
}
