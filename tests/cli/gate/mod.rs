mod api;
mod commands;
mod configuration;
mod moments;
mod neighbours;
mod outcomes;
mod workflows;
mod worktrees;
