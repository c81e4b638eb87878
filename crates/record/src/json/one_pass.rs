//! Parses a record in one pass, if its keys are in the order that ktoll writes them in.
//!
//! The derived parser copies the whole body into a buffer while it looks for `kind`.

use std::fmt;

use serde::Deserialize;
use serde::de::value::{BorrowedStrDeserializer, MapAccessDeserializer};
use serde::de::{DeserializeSeed, Deserializer, Error, MapAccess, Visitor};

use crate::{Body, FORMAT, Host, Record};

/// The keys that are the record's own, and not its body's.
const ENVELOPE: [&str; 8] =
    ["format", "version", "time", "command", "host", "source", "warnings", "kind"];

/// `None` if the text is in another order, or of another format or kind. Only the derived parser
/// can then judge it.
pub(super) fn parse(text: &str) -> Option<serde_json::Result<Record>> {
    let mut in_order = true;
    let mut parser = serde_json::Deserializer::from_str(text);
    let parsed = parser.deserialize_map(Envelope { in_order: &mut in_order });
    in_order.then(|| parsed.and_then(|record| parser.end().map(|()| record)))
}

fn give_up<E: Error>(in_order: &mut bool) -> E {
    *in_order = false;
    E::custom("the keys are in another order")
}

fn next_key<'de, A: MapAccess<'de>>(
    map: &mut A,
    in_order: &mut bool,
) -> Result<Option<&'de str>, A::Error> {
    // A key with an escape in it cannot be borrowed.
    map.next_key().map_err(|_| give_up(in_order))
}

struct Envelope<'a> {
    in_order: &'a mut bool,
}

impl<'de> Visitor<'de> for Envelope<'_> {
    type Value = Record;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a record")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Record, A::Error> {
        let Self { in_order } = self;
        // The format comes first: a newer one may give any other field a new shape.
        if next_key(&mut map, in_order)? != Some("format") || map.next_value::<String>()? != FORMAT
        {
            return Err(give_up(in_order));
        }
        let (mut version, mut time, mut source) = (None, None, None);
        let (mut command, mut host, mut warnings) = (Vec::new(), Host::default(), Vec::new());
        loop {
            match next_key(&mut map, in_order)? {
                Some("version") => version = map.next_value()?,
                Some("time") => time = map.next_value()?,
                Some("command") => command = map.next_value()?,
                Some("host") => host = map.next_value()?,
                Some("source") => source = map.next_value()?,
                Some("warnings") => warnings = map.next_value()?,
                Some("kind") => break,
                _ => return Err(give_up(in_order)),
            }
        }
        let kind: String = map.next_value()?;
        let rest = MapAccessDeserializer::new(Rest { map, in_order });
        let body = match kind.as_str() {
            "prices" => Body::Prices(Deserialize::deserialize(rest)?),
            "profile" => Body::Profile(Deserialize::deserialize(rest)?),
            "activity" => Body::Activity(Deserialize::deserialize(rest)?),
            "comparison" => Body::Comparison(Deserialize::deserialize(rest)?),
            _ => return Err(give_up(in_order)),
        };
        Ok(Record {
            format: FORMAT.to_owned(),
            version,
            time,
            command,
            host,
            source,
            warnings,
            body,
        })
    }
}

/// The entries after `kind`, which must all be the body's.
struct Rest<'a, A> {
    map: A,
    in_order: &'a mut bool,
}

impl<'de, A: MapAccess<'de>> MapAccess<'de> for Rest<'_, A> {
    type Error = A::Error;

    fn next_key_seed<K: DeserializeSeed<'de>>(
        &mut self,
        seed: K,
    ) -> Result<Option<K::Value>, A::Error> {
        match next_key(&mut self.map, self.in_order)? {
            Some(key) if ENVELOPE.contains(&key) => Err(give_up(self.in_order)),
            Some(key) => seed.deserialize(BorrowedStrDeserializer::new(key)).map(Some),
            None => Ok(None),
        }
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, A::Error> {
        self.map.next_value_seed(seed)
    }
}

#[cfg(test)]
mod tests {
    use std::time::UNIX_EPOCH;

    use super::*;
    use crate::{Prices, Source};

    fn records() -> [Record; 4] {
        let bodies = [
            Body::Prices(Prices::default()),
            Body::Profile(Box::default()),
            Body::Activity(Box::default()),
            Body::Comparison(Box::default()),
        ];
        bodies.map(|body| Record {
            source: Some(Source { tool: "strace".into(), ..Source::default() }),
            ..Record::new(Host::default(), UNIX_EPOCH, vec!["ktoll".into()], body)
        })
    }

    #[test]
    fn takes_what_ktoll_writes() {
        for record in records() {
            assert_eq!(parse(&record.to_json()).unwrap().unwrap(), record);
        }
    }

    #[test]
    fn loses_no_field_that_comes_after_the_kind() {
        let text =
            r#"{"format": "ktoll/1", "kind": "prices", "prices": [], "host": {"name": "a"}}"#;
        assert!(parse(text).is_none());
        assert_eq!(Record::from_json(text).unwrap().host.name.as_deref(), Some("a"));
    }
}
