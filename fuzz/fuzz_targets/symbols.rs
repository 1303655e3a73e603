//! Any input and any output read back unchanged, in every kind of machine.

#![no_main]

use myhill_core::automata::{Alphabet, Id, Input, Kind, Machine, Model, Output};
use myhill_core::format::dot;

libfuzzer_sys::fuzz_target!(|names: (&str, &str)| {
    let (a, first) = (Input::new(0), Output::new(0));
    for kind in [Kind::Mealy, Kind::Moore, Kind::Dfa] {
        let mut machine = Machine::new(kind, 1);
        let state = machine.add_state(first);
        machine.set_output(state, a, first);
        let model = Model {
            inputs: Alphabet::from_iter([names.0]),
            outputs: Alphabet::from_iter([names.1]),
            automaton: machine.into(),
        };
        let back = dot::read(&dot::write(&model), &Default::default()).unwrap();
        assert!(back.inputs.names().eq([names.0]));
        assert!(kind == Kind::Dfa || back.outputs.name(back.automaton.answer(&[a])) == names.1);
    }
});
