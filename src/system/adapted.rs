//! The instances of a system that a job file describes.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use indexmap::IndexMap;

use super::{Instance, Pool};
use crate::adapters::{Blueprint, Interrupt};
use crate::automata::Kind;
use crate::sul::{CAPPED, Interface, Reply, Request, Sul};

/// A pool of copies of a real system. `repeats` says how often some inputs may occur in a word.
pub fn adapted(
    blueprint: &Blueprint,
    kind: Kind,
    copies: usize,
    repeats: &IndexMap<String, u32>,
    cancel: &Arc<AtomicBool>,
) -> Pool {
    let mut interface = blueprint.interface(kind);
    let capped = interface.outputs.lock().get(CAPPED);
    interface.finals.extend(capped.filter(|_| !repeats.is_empty()));
    let instance = |copy| -> Box<dyn Instance> {
        let interrupt = Interrupt { cancel: cancel.clone(), deadline: None };
        let mut sul = blueprint.sul(kind, copy, repeats, interrupt);
        let (has_hard_reset, place) = (sul.harden_reset(), blueprint.place(copy));
        Box::new(Adapted { sul, interface: interface.clone(), has_hard_reset, place })
    };
    let instances = (0..copies).map(instance).collect();
    Pool::new(interface, instances)
}

struct Adapted {
    sul: Box<dyn Sul + Send>,
    interface: Interface,
    has_hard_reset: bool,
    place: Option<String>,
}

impl Instance for Adapted {
    fn run(&mut self, request: &Request, hard: bool) -> Reply {
        if hard {
            self.sul.harden_reset();
        }
        self.sul.run(request, &self.interface)
    }

    fn has_hard_reset(&self) -> bool {
        self.has_hard_reset
    }

    fn place(&self) -> Option<String> {
        self.place.clone()
    }
}
