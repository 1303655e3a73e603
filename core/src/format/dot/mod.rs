//! Models as Graphviz DOT.
