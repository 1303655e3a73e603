//! Which rows of an acceptor's table contain which, and which are prime.

use fixedbitset::FixedBitSet;

use super::observation_table::{Row, Table};
use crate::automata::{Input, Output};

/// Rows s1 and s2 of S, an input a and a column e that show a table to be inconsistent.
pub(super) type Violation = (Row, Row, Input, usize);

/// The distinct rows of a table, by column, so that one row is compared with all others at the
/// cost of a few set operations.
pub(super) struct Order {
    leaders: FixedBitSet,
    /// For each column, the leaders that have a + there.
    plus: Vec<FixedBitSet>,
    primes: FixedBitSet,
}

impl Order {
    pub fn of(table: &Table) -> Self {
        let none = FixedBitSet::with_capacity(table.rows().len());
        let mut order = Self {
            leaders: none.clone(),
            plus: vec![none.clone(); table.columns().len()],
            primes: none.clone(),
        };
        for row in table.rows().filter(|&row| table.leader(row) == row) {
            order.leaders.insert(row);
            for (e, plus) in order.plus.iter_mut().enumerate() {
                plus.set(row, table.cell(row, e) == Output::ACCEPT);
            }
        }
        let mut primes = none;
        primes.extend(order.leaders.ones().filter(|&row| !order.is_composed(row)));
        Self { primes, ..order }
    }

    /// The leaders of the rows that are not the join of all rows strictly below them.
    pub fn primes(&self) -> &FixedBitSet {
        &self.primes
    }

    /// The leaders whose rows are contained in this leader's, itself included.
    pub fn below(&self, leader: Row) -> FixedBitSet {
        let mut below = self.leaders.clone();
        for plus in self.plus.iter().filter(|plus| !plus.contains(leader)) {
            below.difference_with(plus);
        }
        below
    }

    /// Each way in which row(s1) ⊆ row(s2) for words of S, but row(s1·a) ⊄ row(s2·a).
    /// The table must be closed, and the rows of S distinct.
    pub fn violations(&self, table: &Table) -> impl Iterator<Item = Violation> {
        let pairs = table.upper().iter().flat_map(move |&s2| {
            let is_other = move |&s1: &Row| s1 != s2 && table.is_upper(s1);
            let below = self.below(s2).into_ones().filter(is_other);
            below.map(move |s1| (s1, s2))
        });
        pairs.flat_map(move |(s1, s2)| {
            table.inputs().filter_map(move |a| {
                let [t1, t2] = [s1, s2].map(|s| table.leader(table.successor(s, a)));
                let shows = |plus: &FixedBitSet| plus.contains(t1) && !plus.contains(t2);
                Some((s1, s2, a, self.plus.iter().position(shows)?))
            })
        })
    }

    /// The row without any + is the join of no rows.
    fn is_composed(&self, leader: Row) -> bool {
        let mut below = self.below(leader);
        below.remove(leader);
        let mut own = self.plus.iter().filter(|plus| plus.contains(leader));
        own.all(|plus| !plus.is_disjoint(&below))
    }
}
