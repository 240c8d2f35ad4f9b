//! Getting the program, upgrading it, and keeping its daemon on a real machine.

mod checkout;
mod doctor;
mod doctor_live;
mod home;
mod plugin;
mod provide;
mod tools;
mod upgrade;
