//! The right verdict, and nothing lost, when things around the server go wrong.

mod clients;
mod commands;
mod events;
mod kills;
mod repository;
mod store;
mod upgrade;
