//! Sets `TZ`, without which glibc checks `/etc/localtime` each time that it converts a time.

use std::time::Duration;

use ktoll_record::Profile;

use super::{Knob, Setting, require};
use crate::change::Change;

pub const SETTING: Setting = Setting {
    name: "tz",
    about: "Sets TZ to the zone that is in use",
    knob: Knob::Independent("time zone"),
    propose: |evidence, machine| {
        require(!machine.has_tz, "TZ is set already")?;
        let reason = evidence.weigh_calls(checks, "calls on /etc/localtime", CHECK)?;
        // These read TZ themselves as the name of a zone, and could fall back to another one.
        let reads_names = ["java", "node"].iter().any(|language| evidence.has_language(language));
        require(!reads_names, "Java and Node.js may not take a path in TZ")?;
        let zone = if machine.has_local_time { ":/etc/localtime" } else { "UTC0" };
        Ok((reason, Change::variables(&["TZ"], zone).caveat(CAVEAT)))
    },
};

const CHECK: Duration = Duration::from_micros(3);
const CAVEAT: &str = "With TZ set, a program must be restarted to see a change of the host's zone. \
                      Leave it out where the service or the image has a zone of its own.";

fn checks(profile: &Profile) -> u64 {
    let files = profile.files.iter().filter(|file| file.name == "/etc/localtime");
    files.flat_map(|file| &file.calls).map(|call| call.count).sum()
}
