use donegate_rules::error::Result;

use super::{Exit, ui};
use crate::server::http;
use crate::{config, schema};

/// Print the JSON Schema of a configuration file, for editors, or the API's OpenAPI document
#[derive(clap::Args)]
pub struct Args {
    of: Subject,
}

#[derive(Clone, clap::ValueEnum)]
enum Subject {
    /// The server's config.json
    Server,
    /// A project's .donegate/config.json
    Project,
    /// The HTTP API
    Api,
}

impl Args {
    pub fn execute(self) -> Result<Exit> {
        let document = match self.of {
            Subject::Server => schema::of_settings(|_| true),
            Subject::Project => schema::of_settings(|key| config::PROJECT_KEYS.contains(&key)),
            Subject::Api => http::openapi::document(),
        };
        ui::out(format_args!("{document:#}"));
        Ok(Exit::Done)
    }
}
