//! SVG: a profile's two flame graphs in one file that needs nothing else.

use ktoll_record::{Profile, Record};

use crate::flame::{WIDTH, panel};
use crate::kind::Writer;
use crate::stacks::Side;
use crate::text::{markup, shorten};
use crate::{Format, Style, target};

pub(crate) const FORMAT: Format =
    Format { name: "svg", extension: "svg", writers: &[Writer::Profile(write)] };

const MARGIN: usize = 16;
const TITLE_HEIGHT: usize = 44;
const TITLE_COLUMNS: usize = 120;

const STYLE: &str = ":root{color:#1f2328}.page{fill:#fff}\
    @media(prefers-color-scheme:dark){:root{color:#e6edf3}.page{fill:#0d1117}}";

fn write(_: &Record, profile: &Profile, _: &Style) -> String {
    let (width, mut height) = (WIDTH + 2 * MARGIN, TITLE_HEIGHT);
    let mut panels = String::new();
    for side in [Side::OnCpu, Side::OffCpu] {
        let panel = panel(profile, side);
        panels += &format!("<g transform=\"translate({MARGIN} {height})\">\n{}</g>\n", panel.svg);
        height += panel.height + MARGIN;
    }
    let title = markup(&shorten(&target::title(&profile.target), TITLE_COLUMNS));
    format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n\
         <svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width}\" height=\"{height}\" \
         viewBox=\"0 0 {width} {height}\">\n\
         <title>{title}</title>\n\
         <style>{STYLE}</style>\n\
         <rect class=\"page\" width=\"100%\" height=\"100%\" fill=\"#fff\"/>\n\
         <text x=\"{MARGIN}\" y=\"30\" font-family=\"monospace\" font-size=\"16\" \
         font-weight=\"bold\" fill=\"currentColor\">{title}</text>\n\
         {panels}</svg>\n"
    )
}
