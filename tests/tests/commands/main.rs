//! Tests of the `relvt` command and `ld.relvt`, as shell commands in a sandbox.

mod bad_files;
mod bad_setups;
mod build_systems;
mod calls;
mod debuggers;
mod driver;
mod evidence;
mod formats;
mod front_end;
mod install;
mod languages;
mod link_options;
mod mapped;
mod omissions;
mod on_demand;
mod product;
mod programs;
mod promises;
mod report;
mod resilient;
mod runtime;
mod size;
mod stock;
mod thin;
mod tools;
mod verify;
