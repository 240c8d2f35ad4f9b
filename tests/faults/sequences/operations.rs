//! What the user and the models can do, and the random choice of the next operation.

use super::code::{self, Splice, Style, Tokens};
use super::random::Random;
use super::reference::Reference;
use super::runs::Run;
use super::view::{File, Files, View};

/// A step is chosen before its sequence runs. It becomes an operation once the files are known. So a sequence stays valid
/// when steps are removed from it.
#[derive(Clone, Copy)]
pub struct Step {
    pub number: usize,
    pub seed: u64,
}

#[derive(Debug)]
pub enum Operation {
    Run(Run),
    Edit(UsersEdit),
    Save {
        name: String,
        style: Option<Style>,
    },
    FormatOutside {
        name: String,
        style: Style,
    },
    Leave(Detour),
    /// Ends the detour.
    Return(Detour),
    /// The daemon gets no request between the two commands.
    StashAndPop,
    Restore(String),
    Commit,
    Accept(Choice),
    Reject(Choice),
    Unreject(String),
    /// The number is that of the conversation, here and in `Redo`.
    Undo(usize),
    Redo(usize),
    Kill,
}

#[derive(Debug)]
pub struct UsersEdit {
    pub name: String,
    pub splice: Splice,
    pub way: Way,
    /// A formatter runs before the daemon sees the edit.
    pub style: Option<Style>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Way {
    Typed,
    TypedAndSaved,
    Outside,
}

/// The user puts the changes away for some steps.
#[derive(Debug, Clone)]
pub enum Detour {
    Stash,
    /// The user stashes, and checks out a branch that has these files.
    Branch(Files),
    Rename {
        from: String,
        to: String,
    },
}

#[derive(Debug)]
pub struct Choice {
    pub name: String,
    /// The id of one hunk. `None` chooses all hunks.
    pub hunk: Option<String>,
}

#[derive(Clone, Copy)]
enum Kind {
    Tools,
    Commands,
    Edit(Way),
    Save,
    FormatOutside,
    Detour,
    StashAndPop,
    Restore,
    Commit,
    Accept,
    Reject,
    Unreject,
    Undo,
    Redo,
    Kill,
}

const WEIGHTS: [(usize, Kind); 17] = [
    (50, Kind::Tools),
    (25, Kind::Commands),
    (40, Kind::Edit(Way::Typed)),
    (20, Kind::Edit(Way::TypedAndSaved)),
    (40, Kind::Edit(Way::Outside)),
    (25, Kind::Save),
    (20, Kind::FormatOutside),
    (10, Kind::Detour),
    (2, Kind::StashAndPop),
    (6, Kind::Restore),
    (6, Kind::Commit),
    (25, Kind::Accept),
    (50, Kind::Reject),
    (50, Kind::Unreject),
    (70, Kind::Undo),
    (90, Kind::Redo),
    (1, Kind::Kill),
];

impl Operation {
    /// Returns `None` if the step has nothing to work on.
    pub fn choose(step: Step, view: &View, reference: &Reference) -> Option<Self> {
        let random = &mut Random::new(step.seed);
        let tokens = &mut Tokens::of_step(step.number);
        let text_file = random.pick(view.files.iter().filter(|(_, file)| file.is_text()).map(|(name, _)| name.clone()));
        let conversation = random.below(2);
        let style = Style::random(random);
        let ends_detour = reference.detour.is_some() && random.one_in(4);
        Some(match if ends_detour { Kind::Detour } else { random.weighted(&WEIGHTS) } {
            Kind::Tools => Self::Run(Run::choose(random, tokens, conversation, view, false)?),
            Kind::Commands => Self::Run(Run::choose(random, tokens, conversation, view, true)?),
            Kind::Edit(way) => {
                let name = text_file.filter(|name| !view.text(name).is_empty())?;
                let splice = code::users_edit(random, tokens, view.text(&name));
                let style = (way != Way::Typed && random.one_in(5)).then_some(style);
                Self::Edit(UsersEdit { name, splice, way, style })
            }
            Kind::Save => Self::Save {
                name: random.pick(&view.unsaved).cloned().or(text_file)?,
                style: (view.unsaved.is_empty() || random.one_in(2)).then_some(style),
            },
            Kind::FormatOutside => Self::FormatOutside { name: text_file?, style },
            Kind::Detour => match &reference.detour {
                Some(begun) => Self::Return(begun.detour.clone()),
                None => Self::Leave(match random.below(3) {
                    0 => Detour::Stash,
                    1 => Detour::Branch(other_branch(view, tokens)),
                    _ => Detour::Rename { from: text_file?, to: format!("users{}.src", step.number) },
                }),
            },
            Kind::StashAndPop => Self::StashAndPop,
            Kind::Restore => Self::Restore(random.pick(view.hunks.keys())?.clone()),
            Kind::Commit => Self::Commit,
            Kind::Accept => Self::Accept(Choice::random(random, view)?),
            Kind::Reject => Self::Reject(Choice::random(random, view).filter(|it| !it.leaves_empty_line(view))?),
            Kind::Unreject => Self::Unreject(random.pick(reference.files_with_rejects())?.clone()),
            Kind::Undo => Self::Undo(random.pick((0..2).filter(|it| !reference.conversations[*it].runs.is_empty()))?),
            Kind::Redo => Self::Redo(random.pick((0..2).filter(|it| !reference.conversations[*it].undos.is_empty()))?),
            Kind::Kill => Self::Kill,
        })
    }

    /// Whether the operation changes the file on disk, whatever the editor's buffer holds.
    pub fn bypasses_buffer(&self, name: &str) -> bool {
        match self {
            Self::Run(run) => run.needs_saved_files(),
            Self::Edit(edit) => edit.way == Way::Outside && edit.name == name,
            Self::FormatOutside { name: own, .. } | Self::Restore(own) => own == name,
            Self::Leave(_) | Self::Return(_) | Self::StashAndPop | Self::Commit => true,
            _ => false,
        }
    }

    pub fn can_be_interrupted(&self) -> bool {
        match self {
            Self::Run(run) => run.can_be_interrupted(),
            _ => matches!(self, Self::Undo(_) | Self::Redo(_) | Self::Reject(_)),
        }
    }

    /// Whether the user runs a formatter.
    pub fn formats(&self) -> bool {
        match self {
            Self::Edit(UsersEdit { style, .. }) | Self::Save { style, .. } => style.is_some(),
            _ => matches!(self, Self::FormatOutside { .. }),
        }
    }

    pub fn uses_git(&self) -> bool {
        match self {
            Self::Run(run) => run.uses_git(),
            _ => matches!(self, Self::Leave(_) | Self::Return(_) | Self::StashAndPop | Self::Restore(_) | Self::Commit),
        }
    }

    /// The name under which the operation is counted.
    pub fn label(&self) -> &'static str {
        match self {
            Self::Run(_) => "run",
            Self::Edit(UsersEdit { way: Way::Typed, .. }) => "typing",
            Self::Edit(UsersEdit { way: Way::TypedAndSaved, .. }) => "typing and save",
            Self::Edit(_) => "outside edit",
            Self::Save { style: None, .. } => "save",
            Self::Save { .. } => "save with formatter",
            Self::FormatOutside { .. } => "outside formatter",
            Self::Leave(Detour::Stash) => "git stash",
            Self::Leave(Detour::Branch(_)) => "git checkout",
            Self::Leave(Detour::Rename { .. }) => "user's rename",
            Self::Return(Detour::Stash) => "git stash pop",
            Self::Return(Detour::Branch(_)) => "git checkout back",
            Self::Return(Detour::Rename { .. }) => "user's rename back",
            Self::StashAndPop => "git stash and pop",
            Self::Restore(_) => "git restore",
            Self::Commit => "git commit",
            Self::Accept(_) => "accept",
            Self::Reject(_) => "reject",
            Self::Unreject(_) => "unreject",
            Self::Undo(_) => "undo",
            Self::Redo(_) => "redo",
            Self::Kill => "kill",
        }
    }

    /// Describes the operation without whole texts.
    pub fn describe(&self) -> String {
        match self {
            Self::Run(run) => run.describe(),
            Self::Leave(Detour::Branch(_)) | Self::Return(Detour::Branch(_)) => self.label().into(),
            _ => format!("{self:?}"),
        }
    }
}

impl UsersEdit {
    pub fn apply(&self, text: &str) -> String {
        let edited = self.splice.apply(text);
        self.style.map_or(edited.clone(), |style| style.format(&edited))
    }
}

impl Choice {
    fn random(random: &mut Random, view: &View) -> Option<Self> {
        let (name, hunks) = random.pick(&view.hunks)?;
        let hunk = random.pick(hunks).filter(|_| random.one_in(2));
        Some(Self { name: name.clone(), hunk: hunk.map(|hunk| hunk.id.clone()) })
    }

    /// An editor cannot tell a buffer with one empty line from an empty buffer.
    fn leaves_empty_line(&self, view: &View) -> bool {
        view.unsaved.contains(&self.name) && view.without(&self.name, |hunk| self.includes(hunk)) == "\n"
    }

    pub fn includes(&self, hunk: &super::view::Hunk) -> bool {
        self.hunk.as_ref().is_none_or(|id| *id == hunk.id)
    }
}

/// The other branch is as easy to confuse with the current files as can be. It has the models' deletions and their
/// repeated lines. It lacks only their tokens, and it has a token of its own in each file.
fn other_branch(view: &View, tokens: &mut Tokens) -> Files {
    let without_models_tokens = |line: &&str| !code::tokens(line).any(code::is_models);
    let mut other_version = |text: &str| {
        File::new(code::lines(text).into_iter().filter(without_models_tokens).collect::<String>() + &tokens.line('u'))
    };
    let texts = view.files.iter().filter(|(_, file)| file.is_text());
    texts.map(|(name, file)| (name.clone(), other_version(&file.content))).collect()
}
