//! Methods under the names that they were released with. The docs show only the present ones.

use crate::model::{
    Settings,
    jobs::{Flight, Jobs},
};

#[doc(hidden)]
impl Settings {
    pub fn crew_size(&self) -> u32 {
        self.job_count()
    }
}

#[doc(hidden)]
impl Flight {
    pub fn is_away(&self) -> bool {
        self.is_remote()
    }
}

#[doc(hidden)]
impl Jobs {
    pub fn is_away(&self, job: Option<u32>) -> bool {
        self.is_remote(job)
    }
}
