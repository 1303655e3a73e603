//! Model differences and properties.
