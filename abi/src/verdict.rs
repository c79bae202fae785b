//! Why a hierarchy keeps the standard layout.

use serde::{Deserialize, Serialize};

/// In the order of precedence: real evidence first, then the suspicion that an option can lift.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    Unsupported,
    Inconsistent,
    KeepList,
    Resilient,
    Runtime,
    LtoPublic,
    VtableOutside,
    VirtualOutside,
    Exported,
    NamedOutside,
    MemberPointerEscapes,
    RawAccess,
    UnknownRead,
    MissingFacts,
    NotUnderstood,
    TooLarge,
    Unreadable,
    ThinLto,
    ForeignCode,
    DefaultVisibility,
    InInterface,
    SharedHeader,
    SharedSource,
    Contract,
    Limit,
}

impl Reason {
    /// Completes a sentence that starts with a class's name.
    pub fn describe(self) -> &'static str {
        match self {
            Self::Unsupported => "is in a link that relvt does not support",
            Self::Inconsistent => "differs between source files",
            Self::KeepList => "is named by --relvt-keep",
            Self::Resilient => "is resilient, so its slots are found as the program loads",
            Self::Runtime => "belongs to the C++ runtime",
            Self::LtoPublic => "is [[clang::lto_visibility_public]], or -fsanitize=cfi skips it",
            Self::VtableOutside => "has a vtable or type_info defined outside the LTO unit",
            Self::VirtualOutside => "has a virtual that outside C++ defines or can interpose",
            Self::Exported => "is exported, or named by an exported symbol",
            Self::NamedOutside => "is named by outside code",
            Self::MemberPointerEscapes => "has member pointers that outside code can call",
            Self::RawAccess => "is cast in a way that exposes its vptr",
            Self::UnknownRead => "may be the class of a vptr that is used in an unknown way",
            Self::MissingFacts => "was not described by any source file that relvt compiled",
            Self::NotUnderstood => "has a use that relvt does not understand",
            Self::TooLarge => "has a base more than 2 GiB into the object",
            Self::Unreadable => "is in a link with an input that cannot be read",
            Self::ThinLto => "can be reached by ThinLTO code that relvt did not compile and link",
            Self::ForeignCode => "can be reached by C++ built without relvt",
            Self::DefaultVisibility => "has default visibility in an open link",
            Self::SharedHeader => "is defined in a header in an open link",
            Self::SharedSource => "is defined in a source file that another module may hold too",
            Self::InInterface => "is passed by a function or a variable that other modules use",
            Self::Contract => "is standard in the product's contract",
            Self::Limit => "is past --relvt-limit",
        }
    }
}

/// Where a reason was found.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Witness {
    pub file: Option<String>,
    /// Mangled in a proof, demangled in a report. For an unsupported link, the option.
    pub symbol: Option<String>,
}

impl Witness {
    pub fn new(file: Option<&str>, symbol: Option<&str>) -> Self {
        Self { file: file.map(str::to_owned), symbol: symbol.map(str::to_owned) }
    }
}

#[derive(Clone, Debug)]
pub struct Cause {
    pub reason: Reason,
    pub class: crate::program::ClassId,
    pub witness: Witness,
}

/// Why the link must fail: the user asked for resilient or mapped classes, and cannot have them.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Refusal(pub String);
