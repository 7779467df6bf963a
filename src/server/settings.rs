//! The server's own configuration: as it was at the start, and as it is now.

use std::sync::Arc;

use jiff::Timestamp;
use parking_lot::Mutex;

use crate::config::Settings;
use crate::system::home::Home;

pub struct ServerSettings {
    home: Home,
    pub at_start: Settings,
    last_good: Mutex<Arc<Settings>>,
}

impl ServerSettings {
    pub fn new(home: Home, at_start: Settings) -> Self {
        Self { home, last_good: Mutex::new(Arc::new(at_start.clone())), at_start }
    }

    /// The file as it is now, so that a channel is added or mended without a restart.
    /// While the file is malformed, which every registration reports, notices go where they last went.
    pub fn current(&self) -> Arc<Settings> {
        let mut last_good = self.last_good.lock();
        if let Ok(settings) = Settings::of_server(&self.home) {
            *last_good = Arc::new(settings);
        }
        last_good.clone()
    }

    pub fn edited_at(&self) -> Option<Timestamp> {
        let edited = self.home.config_file().metadata().and_then(|file| file.modified()).ok()?;
        Timestamp::try_from(edited).ok().filter(|at| *at <= Timestamp::now())
    }
}
