//! Automata, learners and testers.
