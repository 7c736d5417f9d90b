//! The library's errors in the user's terms: with options and the names of columns.

use shrink::Error as Library;
use shrink_io::printable;

use crate::{Family, Names, Spelling};

/// The result of anything here that can be refused.
pub type Result<T> = std::result::Result<T, Error>;

const FOLDS: &str = "the number of folds";
/// How the library describes a multinomial response.
const CLASS_NUMBER: &str = "the number of a class";

/// What the library calls each setting, and its keyword.
const SETTINGS: [(&str, &str); 14] = [
    ("the number of alphas", "alpha"),
    ("the number of gammas", "gamma"),
    ("the number of repeats", "repeats"),
    ("the share to hold out", "holdout"),
    ("the number of lambdas", "n_lambda"),
    ("the least ratio of lambda", "lambda_min_ratio"),
    ("the tolerance", "tolerance"),
    ("the adaptive power", "adaptive"),
    ("gamma", "gamma"),
    ("the number of replicates", "replicates"),
    ("the level", "level"),
    ("k", "k"),
    ("the largest size", "max_size"),
    ("the effort", "effort"),
];

/// Why a job was refused. Its message names the column or the option at fault.
#[derive(Clone, Debug)]
pub struct Error {
    library: Option<Library>,
    /// Without one, the library's error is still in its own terms.
    message: Option<String>,
}

impl Error {
    pub(crate) fn new(message: impl ToString) -> Self {
        Self { library: None, message: Some(message.to_string()) }
    }

    /// The library's own error, if the refusal came from there.
    pub fn library(&self) -> Option<&Library> {
        self.library.as_ref()
    }

    /// Whether the work broke off, rather than being unsuited to the data.
    pub(crate) fn is_failure(&self) -> bool {
        matches!(self.library, Some(Library::Source(_) | Library::Cancelled))
    }

    /// The same error as the cause of `effect`.
    pub(crate) fn headed(self, effect: impl std::fmt::Display) -> Self {
        Self { message: Some(format!("{effect}: {self}")), ..self }
    }

    /// The same error with the names of columns and options.
    #[must_use]
    pub fn named(self, names: &Names, spelling: &Spelling) -> Self {
        match &self {
            Self { library: Some(error), message: None } => {
                Self { message: Some(describe(error, names, spelling)), ..self }
            }
            _ => self,
        }
    }

    /// An error of the tuning inside outer folds that are themselves sound.
    pub(crate) fn inside(error: Library, spelling: &Spelling) -> Self {
        let message = matches!(error, Library::TooManyFolds { .. } | Library::Setting { name: FOLDS, .. })
            .then(|| format!("in the tuning inside a fold, {error} (see {})", spelling.name("inner_folds")));
        Self { library: Some(error), message }
    }
}

fn quoted(name: impl AsRef<str>) -> String {
    format!("'{}'", printable(name.as_ref()))
}

fn describe(error: &Library, names: &Names, spelling: &Spelling) -> String {
    if let (Library::Response { allowed, .. }, [first, second, third, ..]) = (error, &names.classes[..]) {
        let ([first, second, third], count) = ([first, second, third].map(quoted), names.classes.len());
        let remedy = match allowed.starts_with(CLASS_NUMBER) {
            true => "a model has at most 1000; merge the rare ones, or fit the target as a number".to_owned(),
            false => format!("a binomial one has two; use {}", spelling.set("family", Family::Multinomial)),
        };
        return format!(
            "the target has {count} classes, such as {first}, {second} and {third}, but {remedy}"
        );
    }
    let mut counted = error.clone();
    if let Library::NonFinite { row, .. }
    | Library::NonFiniteCell { row, .. }
    | Library::NegativeWeight { row, .. }
    | Library::Response { row, .. } = &mut counted
    {
        *row += spelling.first_row;
    }
    // What the library numbers, with the user's name for it.
    let renamed = match error {
        Library::PenaltyFactor { column, .. }
        | Library::CrossedBounds { column, .. }
        | Library::NonFiniteCell { column, .. } => names
            .features
            .get(*column)
            .map(|name| (format!("column {column}"), format!("column {}", quoted(name)))),
        Library::AbsentClass { class, .. } => names
            .classes
            .get(*class)
            .map(|name| (format!("class {class}"), format!("class {}", quoted(name)))),
        Library::Response { .. } => names.targets.first().map(|name| ("y".to_owned(), quoted(name))),
        Library::OneClass => names.targets.first().map(|name| ("the response".to_owned(), quoted(name))),
        _ => None,
    };
    let message =
        renamed.iter().fold(counted.to_string(), |message, (old, new)| message.replacen(old, new, 1));
    let see = |keyword: &str| spelling.name(keyword);
    let option = match error {
        Library::Alpha(_) => Some(see("alpha")),
        Library::Lambda(_) => Some(see("lambdas")),
        Library::PenaltyFactor { .. } => Some(see("penalty_factor")),
        Library::CrossedBounds { .. } => Some(format!("{} and {}", see("lower"), see("upper"))),
        Library::TooManyFolds { .. } => Some(see("folds")),
        Library::Memory { .. } => Some(see("memory_budget")),
        Library::NoAdapter(_) | Library::Device(_) => Some(see("backend")),
        Library::Setting { name: FOLDS, .. } => Some(format!("{} or {}", see("folds"), see("fold_ids"))),
        Library::Setting { name, .. } => {
            SETTINGS.iter().find(|(each, _)| each == name).map(|(_, keyword)| see(keyword))
        }
        _ => None,
    };
    option.map_or_else(|| message.clone(), |option| format!("{message} (see {option})"))
}

impl std::fmt::Display for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match (&self.message, &self.library) {
            (Some(message), _) => f.write_str(message),
            (None, library) => library.iter().try_for_each(|error| error.fmt(f)),
        }
    }
}

impl std::error::Error for Error {}

impl From<Library> for Error {
    fn from(error: Library) -> Self {
        Self { library: Some(error), message: None }
    }
}

impl From<shrink_io::Error> for Error {
    fn from(error: shrink_io::Error) -> Self {
        Self::new(error)
    }
}

impl From<shrink_plot::Error> for Error {
    fn from(error: shrink_plot::Error) -> Self {
        Self::new(error)
    }
}

/// Returns an [`Error`] with this message.
macro_rules! refuse {
    ($($message:tt)*) => {
        return Err($crate::Error::new(format_args!($($message)*)))
    };
}
pub(crate) use refuse;
