//! The flags that say where a report goes, and what makes it a failure.

use std::io::{self, IsTerminal};
use std::path::PathBuf;

use clap::builder::PossibleValue;
use clap::{ColorChoice, ValueEnum};

use crate::app::FailOn;
use crate::cli::output::{GitHub, Output, ReportFile};
use crate::failure::Failure;
use crate::report::Format;
use crate::report::layout::Screen;

const DEFAULT_WIDTH: usize = 80;
/// Narrower text is a word a line, and wider text is hard to follow.
const WIDTHS: std::ops::RangeInclusive<usize> = 40..=160;

#[derive(clap::Args)]
#[command(next_help_heading = "Output")]
pub struct OutputFlags {
    /// The format of standard output
    #[arg(short, long, env = "NBV_OUTPUT", value_name = "FORMAT", default_value = "text", ignore_case = true)]
    output: Format,
    /// Also write the report to a file, such as junit=report.xml; repeatable
    #[arg(long = "report", env = "NBV_REPORT", value_name = "FORMAT=FILE", value_delimiter = ',', value_parser = parse_report)]
    reports: Vec<ReportFile>,
    /// When to colour text; auto honours NO_COLOR
    #[arg(long, env = "NBV_COLOR", value_name = "WHEN", default_value = "auto")]
    color: ColorChoice,
    /// Which failures make the exit code 1; permanent ones are those that a retry will not help, and warning is any failure or warning
    #[arg(long, env = "NBV_FAIL_ON", value_name = "WHICH", default_value = "any")]
    fail_on: FailOn,
    /// Show every finding and warning in full in the text
    #[arg(long, env = "NBV_ALL_FINDINGS", value_parser = clap::builder::FalseyValueParser::new())]
    all_findings: bool,
    /// Under GitHub Actions, write no annotations and no step summary
    #[arg(long, env = "NBV_NO_GITHUB", value_parser = clap::builder::FalseyValueParser::new())]
    no_github: bool,
}

impl ValueEnum for FailOn {
    fn value_variants<'a>() -> &'a [Self] {
        &[Self::Warning, Self::Any, Self::Permanent, Self::Never]
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        Some(PossibleValue::new(match self {
            Self::Warning => "warning",
            Self::Any => "any",
            Self::Permanent => "permanent",
            Self::Never => "never",
        }))
    }
}

impl ValueEnum for Format {
    fn value_variants<'a>() -> &'a [Self] {
        &[Self::Text, Self::Json, Self::Yaml, Self::Markdown, Self::Junit]
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        Some(match self {
            Self::Text => PossibleValue::new("text"),
            Self::Json => PossibleValue::new("json"),
            Self::Yaml => PossibleValue::new("yaml"),
            Self::Markdown => PossibleValue::new("markdown").alias("md"),
            Self::Junit => PossibleValue::new("junit"),
        })
    }
}

impl OutputFlags {
    /// Call it before any work, so that a long wait never ends at a file that cannot be written.
    pub fn resolve(self) -> Result<Output, Failure> {
        for (position, report) in self.reports.iter().enumerate() {
            if self.reports[..position].iter().any(|earlier| earlier.path == report.path) {
                let message = format!("two reports would be written to {}", report.path.display());
                return Err(Failure::usage(message, "give each --report its own file"));
            }
            report.check()?;
        }
        let is_in_github = !self.no_github && variable("GITHUB_ACTIONS").as_deref() == Some("true");
        let github = is_in_github.then(|| GitHub { step_summary: variable("GITHUB_STEP_SUMMARY").map(PathBuf::from) });
        Ok(Output {
            github,
            format: self.output,
            screen: Screen { all_findings: self.all_findings, ..screen(self.color) },
            fail_on: self.fail_on,
            files: self.reports,
        })
    }
}

/// What standard output can show.
pub fn screen(color: ColorChoice) -> Screen {
    // anstream forces colour for any value of CLICOLOR_FORCE, even 0.
    let is_unforced_pipe = variable("CLICOLOR_FORCE").as_deref() == Some("0") && !io::stdout().is_terminal();
    let color = match color {
        ColorChoice::Auto => {
            !is_unforced_pipe && anstream::AutoStream::choice(&io::stdout()) != anstream::ColorChoice::Never
        }
        choice => choice == ColorChoice::Always,
    };
    let of_terminal = terminal_size::terminal_size_of(io::stdout()).map(|(width, _)| usize::from(width.0));
    let width = variable("COLUMNS").and_then(|columns| columns.parse().ok()).filter(|width| *width > 0).or(of_terminal);
    Screen { width: width.unwrap_or(DEFAULT_WIDTH).clamp(*WIDTHS.start(), *WIDTHS.end()), color, all_findings: false }
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

fn parse_report(text: &str) -> Result<ReportFile, String> {
    let (format, path) = text
        .split_once('=')
        .filter(|(_, path)| !path.is_empty())
        .ok_or("write FORMAT=FILE, such as junit=report.xml")?;
    let format = Format::from_str(format, true).map_err(|_| {
        let formats = Format::value_variants().iter().filter_map(Format::to_possible_value);
        format!("the formats are {}", formats.map(|format| format.get_name().to_owned()).collect::<Vec<_>>().join(", "))
    })?;
    if path == "-" {
        return Err("-o chooses the format of standard output".to_owned());
    }
    Ok(ReportFile { format, path: PathBuf::from(path) })
}
