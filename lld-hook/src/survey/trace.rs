//! Asks lld which files the link loads.
//!
//! lld is run with a malformed `--undefined-glob`, which stops it as soon as it has resolved all
//! symbols: before LTO, and before it writes anything. `--verbose` has it log each file just before
//! it opens it, and `--trace` has it print each object and library that it loads. A line of the
//! trace that fits no file of the log fails the survey.

use crate::arguments::{Arguments, Id};
use crate::files::{Format, is_read_once};
use crate::memory::MemoryFile;
use anyhow::{Context, Result, anyhow};
use bstr::ByteSlice;
use itertools::Itertools;
use relvt_abi::symbols::{THIN_CFI, THIN_OBJECT, THIN_TABLES};
use std::collections::{BTreeMap, HashMap, HashSet};
use std::ffi::OsStr;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};

/// lld quotes it in its complaint.
const STOP: &str = "[relvt-survey";

/// What lld can say of a symbol that `-y` names.
const DEFINITION: &str = "definition of";
const MENTIONS: [&str; 4] =
    ["reference to", "lazy definition of", "shared definition of", "common definition of"];

#[derive(Default)]
pub(super) struct Trace {
    /// Every file that lld opened, scripts and lists too.
    pub opened: BTreeMap<PathBuf, Format>,
    /// In lld's order, less the files that the command line embeds as data.
    pub loaded: Vec<Traced>,
    pub thin_objects: bool,
    pub thin_tables: bool,
    pub thin_cfi: bool,
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub(super) struct Traced {
    /// One of those that were opened.
    pub path: PathBuf,
    pub member: Option<String>,
}

pub(super) enum Failure {
    /// lld came to a file that can be read only once.
    Pipe(PathBuf),
    Other(anyhow::Error),
}

impl<Error: Into<anyhow::Error>> From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Other(error.into())
    }
}

pub(super) fn run(arguments: &Arguments, lld: &dyn Fn() -> Command) -> Result<Trace, Failure> {
    let mut quiet = arguments.rehearsal();
    quiet.0.retain(|it| !matches!(it.id, Id::Reproduce | Id::LoadPlugin));
    let stop = format!("--undefined-glob={STOP}");
    let Log { opened, first_error, status, printed } = Log::of(
        lld(),
        &quiet,
        &["--trace", &stop, "-y", THIN_OBJECT, "-y", THIN_TABLES, "-y", THIN_CFI],
    )?;
    match first_error {
        Some(error) if error.contains(STOP) && status.code() == Some(1) => {}
        Some(error) if !error.contains(STOP) => Err(anyhow!("lld, asked for them, said: {error}"))?,
        _ => Err(anyhow!("lld, asked for them, ended with {status}"))?,
    }

    let mut trace = Trace { opened: opened.into_iter().collect(), ..Trace::default() };
    let mut lines = Vec::new();
    for line in printed.split_str("\n").filter(|it| !it.is_empty()) {
        let says = |what: &str, symbol: &str| {
            let rest = line.strip_suffix(symbol.as_bytes());
            rest.is_some_and(|it| it.ends_with_str(format!(": {what} ")))
        };
        if says(DEFINITION, THIN_OBJECT) {
            trace.thin_objects = true;
        } else if says(DEFINITION, THIN_TABLES) {
            trace.thin_tables = true;
        } else if says(DEFINITION, THIN_CFI) {
            trace.thin_cfi = true;
        } else if !MENTIONS
            .iter()
            .cartesian_product([THIN_OBJECT, THIN_TABLES, THIN_CFI])
            .any(|(it, name)| says(it, name))
        {
            lines.push(line);
        }
    }
    if lines.is_empty() {
        Err(anyhow!("lld lists none"))?;
    }
    trace.add_loaded(&lines, &quiet, lld)?;
    Ok(trace)
}

impl Trace {
    fn add_loaded(
        &mut self,
        lines: &[&[u8]],
        arguments: &Arguments,
        lld: &dyn Fn() -> Command,
    ) -> Result<(), Failure> {
        let embedded = arguments.embedded_files();
        let archives = lines.iter().flat_map(|it| as_members(it)).map(|(archive, _)| archive);
        let moved = real_paths(archives.chain(embedded.iter().copied()).unique(), arguments, lld)?;
        let real = |name: &Path| moved.get(name).map_or(name, PathBuf::as_path).to_owned();

        let mut embedded = embedded.into_iter().map(real).counts();
        for &line in lines {
            let whole = Path::new(OsStr::from_bytes(line));
            if let Some(count @ 1..) = embedded.get_mut(whole) {
                *count -= 1;
                continue;
            }
            let members = as_members(line).map(|(archive, member)| Traced {
                path: real(archive),
                member: Some(member.to_str_lossy().into_owned()),
            });
            let members = members.filter(|it| self.opened.get(&it.path) == Some(&Format::Archive));
            let whole = self.opened.contains_key(whole).then(|| whole.to_owned());
            let readings = members.chain(whole.map(|path| Traced { path, member: None }));
            let traced = readings.exactly_one().ok();
            self.loaded.push(traced.with_context(|| format!("lld lists {:?}", line.as_bstr()))?);
        }
        Ok(())
    }

    /// The linker scripts are among these.
    pub fn unloaded_texts(&self) -> impl Iterator<Item = &Path> {
        let loaded: HashSet<&Path> = self.loaded.iter().map(|it| &*it.path).collect();
        let texts = self.opened.iter().filter(|(_, format)| **format == Format::Other);
        texts.map(|(path, _)| &**path).filter(move |it| !loaded.contains(it))
    }
}

/// Each way to read a line as `archive(member)`. Either name can hold parentheses.
fn as_members(line: &[u8]) -> impl Iterator<Item = (&Path, &[u8])> {
    let inner = line.strip_suffix(b")").unwrap_or_default();
    inner.find_iter("(").map(|at| (Path::new(OsStr::from_bytes(&inner[..at])), &inner[at + 1..]))
}

/// The trace gives an archive the name that it had before `--chroot` and `--remap-inputs`. In a
/// link with those, lld is given just the names, and its log says what it opens for each.
fn real_paths<'a>(
    names: impl Iterator<Item = &'a Path>,
    arguments: &Arguments,
    lld: &dyn Fn() -> Command,
) -> Result<HashMap<&'a Path, PathBuf>, Failure> {
    let moves = arguments.all(&[Id::Chroot, Id::RemapInputs, Id::RemapInputsFile]);
    let mut question = Arguments(moves.cloned().collect());
    let names = if question.0.is_empty() { Vec::new() } else { names.collect_vec() };
    if names.is_empty() {
        return Ok(HashMap::new());
    }
    let lists = question.all(&[Id::RemapInputsFile]).count();
    question.add(["--format=binary"]);
    question.add(&names);
    let opened = Log::of(lld(), &question, &["--threads=1"])?.opened;
    if opened.len() != lists + names.len() {
        Err(anyhow!("lld does not say where --chroot and --remap-inputs lead"))?;
    }
    Ok(names.into_iter().zip(opened.into_iter().skip(lists).map(|(path, _)| path)).collect())
}

/// What a run of lld said.
#[derive(Default)]
struct Log {
    opened: Vec<(PathBuf, Format)>,
    first_error: Option<String>,
    status: ExitStatus,
    printed: Vec<u8>,
}

impl Log {
    fn of(mut lld: Command, arguments: &Arguments, more: &[&str]) -> Result<Self, Failure> {
        let printed = MemoryFile::new(&[])?;
        let _response = arguments.pass_to(&mut lld)?;
        lld.args(["--verbose", "--error-limit=0", "--no-color-diagnostics", "-o", "/dev/null"]);
        // Standard input stays as it is, because `/dev/stdin` can be an input.
        lld.args(more).stdout(File::create(printed.path())?).stderr(Stdio::piped());
        let child = lld.env_remove("LLD_REPRODUCE").spawn();
        let mut child =
            child.with_context(|| format!("cannot run {}", lld.get_program().display()))?;
        let followed = Self::follow(&mut child);
        if followed.is_err() {
            child.kill()?;
        }
        let status = child.wait()?;
        Ok(Self { status, printed: printed.read()?, ..followed? })
    }

    /// Reads the log as it comes, because lld would wait for ever at a FIFO that has no writer.
    fn follow(lld: &mut Child) -> Result<Self, Failure> {
        let (mut opened, mut first_error) = (Vec::new(), None);
        for line in BufReader::new(lld.stderr.take().expect("it is piped")).split(b'\n') {
            let line = line?;
            let text = match line.split_once_str(": ") {
                Some((_program, text)) => text,
                // Only an error has several lines, so this is the rest of a name with a line end.
                None if first_error.is_none() => Err(anyhow!("lld logs {:?}", line.as_bstr()))?,
                None => continue,
            };
            if let Some(error) = text.strip_prefix(b"error: ") {
                first_error.get_or_insert_with(|| error.to_str_lossy().into_owned());
                continue;
            }
            let path = Path::new(OsStr::from_bytes(text));
            if is_read_once(path) {
                return Err(Failure::Pipe(path.to_owned()));
            }
            opened.push((path.to_owned(), Format::of_file(path)));
        }
        Ok(Self { opened, first_error, ..Self::default() })
    }
}
