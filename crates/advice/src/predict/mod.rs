//! Puts a profile's bill and another host's prices together. docs/predict.md describes the model.

mod calls;
mod caveats;
mod events;
mod hosts;
mod lookups;
mod moved;
mod needs;
mod starts;
mod total;

use std::collections::HashMap;

use ktoll_record::{Forecast, Host, Nanos, PredictedTime, Prediction, Prices, Profile, Record};

use self::hosts::Hosts;
pub use self::needs::cases;
use crate::bill::calls::cpu_time;

/// Why there is no prediction.
#[derive(Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum PredictError {
    /// The profile has no time to start from.
    #[error("it has no time to predict from; profile the program while it does some work")]
    NoTime,
    /// The profile was made with no price for a system call.
    #[error("it has no price for a system call on its own host; profile the program again")]
    Unpriced,
    /// The price list has no price for a system call.
    #[error("it has no price for a system call; make one with `ktoll measure --for PROFILE`")]
    NoCallPrice,
}

/// Gathers the forecasts for one profile, a price list at a time.
pub struct Predictor<'a> {
    profile: &'a Profile,
    host: Host,
    null_call: Nanos,
    prediction: Prediction,
    /// The file of each forecast's price list.
    files: Vec<String>,
}

impl<'a> Predictor<'a> {
    /// Starts from a priced profile that was made on `host`.
    pub fn new(profile: &'a Profile, host: &Host) -> Result<Self, PredictError> {
        let times = [
            (PredictedTime::Run, profile.run_ns.filter(|_| !profile.target.is_attached())),
            (PredictedTime::Cpu, profile.counters.cpu_ns),
            (PredictedTime::Calls, cpu_time(&profile.calls)),
        ];
        let null_call = profile.rates.null_call_ns.ok_or(PredictError::Unpriced)?;
        let known = |(of, ns): (_, Option<Nanos>)| Some((of, ns.filter(|ns| ns.0 >= 1.0)?));
        let (time_of, here_ns) = times.into_iter().find_map(known).ok_or(PredictError::NoTime)?;
        let prediction = Prediction {
            profiled: profile.target.clone(),
            notes: caveats::of_profile(profile, &time_of),
            time_of,
            here_ns,
            targets: Vec::new(),
        };
        let mut host = host.clone();
        // Times that come from another host's prices are those of its kernel.
        if let Some(origin) = profile.rates.origin.as_ref().filter(|_| profile.estimated) {
            host.emulator.clone_from(&origin.emulator);
        }
        Ok(Self { profile, host, null_call, prediction, files: Vec::new() })
    }

    /// Adds the forecast for the host of `record`, whose `prices` were read from `file`.
    pub fn add(
        &mut self,
        record: &Record,
        prices: &Prices,
        file: &str,
    ) -> Result<(), PredictError> {
        let (profile, Prediction { time_of, here_ns, .. }) = (self.profile, &self.prediction);
        let hosts = Hosts::new(&self.host, self.null_call, &record.host, prices)
            .ok_or(PredictError::NoCallPrice)?;
        let mut costs = calls::costs(profile, &hosts);
        if *time_of != PredictedTime::Calls {
            costs.extend(events::costs(profile, &hosts));
        }
        costs.sort_by(|a, b| b.added_ns().0.abs().total_cmp(&a.added_ns().0.abs()));
        let [low_ns, ns, high_ns] = total::times(profile, &self.prediction, &hosts, &costs);
        let missing_cases = needs::missing(profile, prices);
        let forecast = Forecast {
            name: record.host.name.clone().unwrap_or_else(|| file.to_owned()),
            host: record.host.clone(),
            ratio: ns / *here_ns,
            ratio_low: low_ns / *here_ns,
            ratio_high: high_ns / *here_ns,
            ns,
            low_ns,
            high_ns,
            findings: moved::findings(profile, &hosts, &costs, ns / *here_ns),
            notes: caveats::of_target(profile, &hosts, record, &missing_cases, ns),
            costs,
            missing_cases,
        };
        self.prediction.targets.push(forecast);
        self.files.push(file.to_owned());
        Ok(())
    }

    /// The prediction for every price list that was added.
    pub fn finish(mut self) -> Prediction {
        // A sandbox often has the name of the machine that it runs on.
        let mut uses = HashMap::<String, usize>::new();
        let names = self.prediction.targets.iter().map(|it| &it.name).chain(&self.host.name);
        names.for_each(|name| *uses.entry(name.clone()).or_default() += 1);
        let mut taken = HashMap::<String, usize>::new();
        for (target, file) in self.prediction.targets.iter_mut().zip(&self.files) {
            if uses[&target.name] > 1 && target.name != *file {
                target.name = format!("{} ({file})", target.name);
            }
            let nth = taken.entry(target.name.clone()).and_modify(|nth| *nth += 1).or_insert(1);
            target.name.extend((*nth > 1).then(|| format!(" #{nth}")));
        }
        self.prediction
    }
}
