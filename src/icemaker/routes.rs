//! The cheapest chain of conversions between each pair of types.

use super::description::Description;

#[derive(Clone, Copy)]
pub struct Route {
    pub cost: u32,
    /// The conversion that it starts with. There is none from a type to itself.
    pub first: Option<usize>,
}

/// By the type to start from, and then the type to reach. This is Floyd and Warshall's algorithm.
pub fn routes(description: &Description, may_coerce: bool) -> Vec<Vec<Option<Route>>> {
    let count = description.types.len();
    let stay = |from, to| (from == to).then_some(Route { cost: 0, first: None });
    let mut routes = Vec::from_iter((0..count).map(|from| Vec::from_iter((0..count).map(|to| stay(from, to)))));
    for (index, conversion) in description.conversions.iter().enumerate() {
        if may_coerce || !conversion.coerces {
            routes[conversion.from][conversion.to] = Some(Route { cost: conversion.cost, first: Some(index) });
        }
    }
    for via in 0..count {
        for (from, to) in (0..count).flat_map(|from| (0..count).map(move |to| (from, to))) {
            if let (Some(there), Some(onward)) = (routes[from][via], routes[via][to])
                && routes[from][to].is_none_or(|known| there.cost + onward.cost < known.cost)
            {
                routes[from][to] = Some(Route { cost: there.cost + onward.cost, ..there });
            }
        }
    }
    routes
}
