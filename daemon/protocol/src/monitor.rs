//! Changes that other programs make.
