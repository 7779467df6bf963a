//! What one line says of the files that it names: that they will be written, or only that they are there.

use super::words::{self, Shape, Word, has_any};
use crate::plan::document::Action;

/// Of one line or paragraph.
const MOST_WORDS: usize = 200;
/// How many articles and numbers may stand between a verb and its file.
const LONGEST_REACH: usize = 8;

const CREATES: &str = "create creates creating created new scaffold";
const REMOVES: &str = "delete deletes deleted remove removes removed drop";
const RENAMES: &str = "rename renames renamed move moves moved";
const CHANGES: &str = "add adds added write writes implement implements build modify modifies modified edit edits update \
    updates updated change changes changed extend extends fix refactor rewrite replace append insert wire register \
    define export expose extract introduce document migrate convert split adjust patch port integrate make put touch \
    generate import overwrite rework simplify bump set";
/// Verbs that leave a file as it is.
const READS: &str = "run rerun re-run execute verify validate confirm check ensure review read re-read study inspect \
    examine audit see look understand analyze analyse investigate research explore identify find locate compare note \
    commit stage grep search keep leave preserve reuse follow measure manual manually open consider evaluate decide expected";
const FILLERS: &str =
    "step task subtask phase then also first next finally now and we i will shall must to p us test-first";
const ARTICLES: &str = "a an the new empty file files module script old obsolete unused legacy existing its of at is";
/// Words after which a file is only pointed at.
const POINTS: &str = "see like per cf e.g eg i.e following follows follow mirror mirrors mirroring matching matches match \
    using use uses reuse reusing via against unlike than as after before alongside beside by reference ref source not \
    except without run runs running call calls calling invoke invokes read reads reading load loads loading parse parses \
    verify verifies verifying if when whether on about covering covers";
/// Words that make the whole of a phrase, such as "the pattern in `a.py`", a pointer.
const MODELS: &str = "see like following follow mirror mirrors mirroring matching similar same pattern patterns style based \
    modeled modelled analogous described defined documented shown done used already consistent copied convention \
    conventions next pointing link links refer";
const PLACES: &str = "in into to at under inside within";
const JOINS: &str = "and or plus";
const CONDITIONS: [&str; 24] = [
    "if needed",
    "if necessary",
    "if required",
    "if applicable",
    "if any",
    "if it",
    "if they",
    "if there",
    "if not",
    "if present",
    "if so",
    "if appropriate",
    "if relevant",
    "as needed",
    "as necessary",
    "where needed",
    "when needed",
    "only if",
    "optionally",
    "(optional",
    "[optional",
    "(recommended",
    "possibly",
    "maybe",
];
const DENIALS: [&str; 12] = [
    "no change",
    "no changes",
    "no code change",
    "no code changes",
    "unchanged",
    "untouched",
    "not modified",
    "no edits",
    "no modification",
    "no modifications",
    "read-only reference",
    "reference only",
];
const NEGATIONS: &str = "not don't never no nothing avoid";
const RULED_OUT: [&str; 17] = [
    "out of scope",
    "out-of-scope",
    "not in scope",
    "non-goals",
    "non-goal",
    "non goals",
    "not doing",
    "future work",
    "future enhancements",
    "future improvements",
    "future considerations",
    "alternatives",
    "rejected",
    "not to",
    "post-completion",
    "rollback",
    "what not",
];

/// What the lines around one say of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Setting {
    /// Nothing in it is planned.
    Aside,
    /// It is a step if it begins with a verb of work.
    Prose,
    /// It is a step, in whatever language.
    Step,
    /// It is an entry in a list of files.
    List(Action),
}

#[derive(Debug)]
pub struct Named {
    pub path: String,
    pub shape: Shape,
    /// `None` for a file that is only cited.
    pub action: Option<Action>,
    /// It is an entry of a list, or the very object of the verb.
    pub is_direct: bool,
    pub is_listed: bool,
    pub is_optional: bool,
    /// It is cited as the place of something, and not as a model or an aside.
    pub is_a_place: bool,
}

/// Whether a heading or a label opens what the plan will not do.
pub fn is_ruled_out(heading: &str) -> bool {
    has_any(heading, &RULED_OUT) || has_any(heading, &DENIALS)
}

/// Whether a line or a heading asks for its work only on a condition.
pub fn is_conditional(text: &str) -> bool {
    let text = text.trim_start_matches(|c: char| !c.is_alphanumeric()).to_ascii_lowercase();
    // In "(use a lock if needed)" the condition is on the remark alone.
    let is_a_remark = |part: &str| {
        part.split(' ').count() > 4
            && !part.starts_with("if ")
            && !part.starts_with("only if")
            && !part.starts_with("optional")
    };
    let mut parts = text.split('(');
    let main = parts.next().unwrap_or_default().to_owned();
    let main = parts.fold(main, |main, part| match part.split_once(')') {
        Some((inside, rest)) if is_a_remark(inside) => main + rest,
        _ => format!("{main}({part}"),
    });
    has_any(&main, &CONDITIONS) || ["if ", "optional:", "optional*", "optional)"].iter().any(|it| text.starts_with(it))
}

pub fn removes_something(text: &str) -> bool {
    has_any(text, &["remove", "removes", "delete", "deletes", "drop", "drops", "retire"])
}

fn action(word: &Word<'_>) -> Option<Action> {
    let verbs =
        [(CREATES, Action::Create), (REMOVES, Action::Remove), (CHANGES, Action::Change), (RENAMES, Action::Change)];
    verbs.into_iter().find(|(list, _)| word.is(list)).map(|(_, action)| action)
}

/// What a heading or a label such as "Files to create" or "Modify" says of the list that it opens.
pub fn list_of(label: &[Word<'_>]) -> Option<Action> {
    const NOUNS: &str = "file files path paths test tests 対象ファイル ファイル 文件 dateien fichiers archivos файлы";
    const OTHERS: &str = "to be and or s list structure map summary of the planned target source overview touched";
    let is_known = |word: &Word<'_>| word.is(NOUNS) || word.is(OTHERS) || action(word).is_some() || is_number(word);
    let mut actions: Vec<_> = label.iter().filter_map(action).collect();
    actions.dedup();
    match actions[..] {
        _ if !label.iter().all(is_known) => None,
        [] => label.iter().any(|word| word.is(NOUNS)).then_some(Action::Change),
        [only] => Some(only),
        _ => Some(Action::Change),
    }
}

fn is_number(word: &Word<'_>) -> bool {
    !word.is_quoted
        && word.text.len() <= 8
        && word.text.contains(|c: char| c.is_ascii_digit())
        && words::paths(word).is_empty()
}

/// The words less the numbers and tags before the first that says something.
pub fn statement<'a, 'b>(words: &'b [Word<'a>]) -> &'b [Word<'a>] {
    let is_lead = |word: &&Word<'_>| {
        word.is(FILLERS) || is_number(word) || (word.gap.starts_with(']') && !word.text.contains('.'))
    };
    &words[words.iter().take_while(is_lead).count()..]
}

pub fn only_reads(words: &[Word<'_>]) -> bool {
    statement(words).first().is_some_and(|word| word.is(READS))
}

pub fn is_work(word: &Word<'_>) -> bool {
    action(word).is_some()
}

pub fn read(text: &str, setting: Setting) -> Vec<Named> {
    if !text.contains(['.', '/']) && !text.contains("file") {
        return Vec::new();
    }
    let mut words = words::split(text);
    words.truncate(MOST_WORDS);
    let paths: Vec<_> = words.iter().map(words::paths).collect();
    let Some(first) = paths.iter().position(|it| !it.is_empty()) else { return Vec::new() };
    let line = Reading { words: &words, is_path: paths.iter().map(|it| !it.is_empty()).collect(), first };
    let is_denied = setting == Setting::Aside || has_any(text, &DENIALS);
    let listed = line.listed(text, setting).filter(|_| !is_denied);
    let intents = match listed {
        _ if is_denied => vec![None; words.len()],
        Some(action) => line.entries(action),
        None => line.steps(setting == Setting::Step),
    };
    let is_optional = intents.iter().any(Option::is_some) && is_conditional(text);
    let named = paths.into_iter().zip(intents).enumerate().filter(|(_, (paths, _))| !paths.is_empty()).flat_map(
        |(at, (paths, intent))| {
            let is_a_choice = words[at].is_struck
                || [at.wrapping_sub(1), at + 1].iter().any(|it| words.get(*it).is_some_and(|it| it.is("or")));
            let before = line.governor(0, at).map(|it| &words[it]);
            let is_a_place = !is_denied
                && !is_a_choice
                && !words[at].is_in_command
                && !words[at].is_in_brackets
                && before.is_none_or(|it| it.is(PLACES))
                && !words[..at].iter().rev().take(8).any(|it| it.is(MODELS) || it.is(NEGATIONS));
            paths.into_iter().map(move |(path, shape)| Named {
                is_a_place,
                path,
                shape,
                action: intent.map(|it| it.0),
                is_direct: intent.is_some_and(|it| it.1),
                is_listed: listed.is_some(),
                is_optional: is_optional || is_a_choice,
            })
        },
    );
    named.collect()
}

/// For a word, what is done to the file that it names, and whether that is said of the file itself.
type Intent = Option<(Action, bool)>;

struct Reading<'a> {
    words: &'a [Word<'a>],
    is_path: Vec<bool>,
    /// The first word that is a path.
    first: usize,
}

impl Reading<'_> {
    /// The action of a line that is an entry: "Modify: a.py", "a.py (new)", or a row of a table.
    fn listed(&self, text: &str, setting: Setting) -> Option<Action> {
        let before = statement(&self.words[..self.first]);
        let is_row = text.starts_with('|');
        let opens_a_cell = |at: &usize| *at == 0 || self.words[at - 1].gap.contains('|');
        let after = (self.first..self.words.len()).find(|at| !self.is_path[*at] && !is_number(&self.words[*at]));
        // "a.py: remove the cache" and "a.py: new option" change a file; "a.py (new)" creates one.
        let remark = |at: usize| {
            let (word, next) = (&self.words[at], self.words.get(at + 1));
            let stands_alone =
                word.gap.contains(['|', ')', ':', '—', '.', ',', ';', '-']) || next.is_none_or(|it| it.is("file"));
            action(word).map(|action| if stands_alone { action } else { Action::Change })
        };
        let around = if let Setting::List(action) = setting { Some(action) } else { None };
        if is_row {
            let is_early = self.words[..self.first].iter().filter(|it| it.gap.contains('|')).count() <= 2;
            let said = (0..self.words.len()).filter(opens_a_cell).filter_map(remark).max();
            return said.or(around).filter(|_| is_early && opens_a_cell(&self.first));
        }
        let is_set_off = |at: &usize| !self.words[at - 1].gap.trim_matches([' ', '`', '*']).is_empty();
        let said = after.filter(is_set_off).and_then(remark);
        match before.last() {
            None => around.max(said),
            Some(last) if last.gap.contains([':', '：']) => {
                list_of(before).map(|action| action.max(said.unwrap_or(action)))
            }
            Some(_) => None,
        }
        .filter(|_| !self.words[self.first].is_in_command)
    }

    /// The paths at the head of an entry. What follows them describes the work.
    fn entries(&self, action: Action) -> Vec<Intent> {
        let mut intents = vec![None; self.words.len()];
        for (at, word) in self.words.iter().enumerate().skip(self.first) {
            let is_remark = word.is_in_brackets && !self.words[self.first].is_in_brackets;
            match () {
                () if is_remark || is_number(word) || word.is(JOINS) => {}
                () if self.is_path[at] => intents[at] = Some((action, true)),
                () => break,
            }
            if word.gap.contains(['→', '>']) && self.is_path[at] && self.is_path.get(at + 1) == Some(&true) {
                (intents[at], intents[at + 1]) = (Some((Action::Remove, true)), Some((Action::Create, true)));
                break;
            }
            if !is_remark && (word.gap.contains(['—', '–', '|']) || word.gap.contains(" - ")) {
                break;
            }
        }
        intents
    }

    fn steps(&self, is_step: bool) -> Vec<Intent> {
        let mut intents = Vec::with_capacity(self.words.len());
        let sentences = self.words.split_inclusive(|word| {
            word.ends_a_sentence() && !word.is_in_brackets && !is_number(word) && !word.is(POINTS)
        });
        let mut is_step = is_step;
        for sentence in sentences {
            let (start, said) = (intents.len(), statement(sentence));
            intents.resize(start + sentence.len(), None);
            let lead = start + sentence.len() - said.len();
            // "In `a.py`, add" and "Cache: add" put their verb later.
            let after_label =
                said.iter().take(6).position(|word| word.gap.contains([':', ','])).and_then(|at| said.get(at + 1));
            let verb =
                said.first().filter(|it| action(it).is_some() || it.is(READS) || it.is(NEGATIONS)).or(after_label);
            let is_denied = verb.is_some_and(|it| it.is(READS)) || said.iter().take(2).any(|it| it.is(NEGATIONS));
            let is_work = verb.is_some_and(|it| action(it).is_some()) || (is_step && !is_denied);
            is_step &= said.is_empty();
            for at in (lead..intents.len()).filter(|at| self.is_path[*at] && !self.words[*at].is_in_command) {
                intents[at] = match is_work && !is_denied {
                    true => self.object(lead, at, &intents),
                    false => self.foretold(lead, at, &intents),
                };
            }
        }
        intents
    }

    /// The word that says what is done to the path at `at`.
    fn governor(&self, lead: usize, at: usize) -> Option<usize> {
        (lead..at)
            .rev()
            .take(LONGEST_REACH)
            .find(|it| !self.words[*it].is(ARTICLES) && !self.words[*it].is(JOINS) && !is_number(&self.words[*it]))
    }

    /// In a sentence that is no order: "this will create `a.py` and `b.py`".
    fn foretold(&self, lead: usize, at: usize, earlier: &[Intent]) -> Intent {
        let before = self.governor(lead, at)?;
        let is_promised =
            before > lead && self.words[before - 1].is("will shall") && action(&self.words[before]).is_some();
        if self.is_path[before] { earlier[before] } else { is_promised.then(|| self.object(before, at, earlier))? }
    }

    fn object(&self, lead: usize, at: usize, earlier: &[Intent]) -> Intent {
        let (words, word) = (self.words, &self.words[at]);
        let Some(before) = self.governor(lead, at) else { return Some((Action::Change, true)) };
        let governor = &words[before];
        let is_new = words[before + 1..at].iter().any(|it| it.is("new empty"));
        // "Remove `a.py` from the list" and "remove `a.py` imports" remove something else.
        let stands_alone = !word.gap.trim_matches([' ', '`', '*']).is_empty() && !word.gap.contains(['\'', ':'])
            || words.get(at + 1).is_none_or(|it| it.is("and entirely file once since as because which now"));
        if self.is_path[before] && governor.is_in_brackets == word.is_in_brackets {
            if governor.gap.contains([':', '—']) {
                return None;
            }
            let is_renamed = governor.gap.contains(['→', '>']) && earlier[before].is_some();
            return if is_renamed { Some((Action::Create, true)) } else { earlier[before] };
        }
        if word.is_in_brackets {
            // "Add the parser (`src/parser.rs`)" says where. Any other words in brackets explain.
            let is_the_place =
                !governor.is_in_brackets || (governor.is("in") && before > 0 && !words[before - 1].is_in_brackets);
            let is_first =
                earlier[lead..at].iter().all(Option::is_none) && !words[lead..at].iter().any(|it| it.is(MODELS));
            return (is_the_place && is_first).then_some((Action::Change, false));
        }
        if before > lead && words[before - 1].is(NEGATIONS) {
            return None;
        }
        // A later verb may tell what the program will do: "add a test that creates `a.txt`".
        let is_order =
            before == lead || words[before - 1].is("and then will") || words[before - 1].gap.contains([':', ',']);
        let is_rename = |verb: usize| {
            words[verb].is(RENAMES) && self.is_path.get(verb + 1..at).is_some_and(|it| it.first() == Some(&true))
        };
        match action(governor).filter(|_| is_order) {
            Some(Action::Remove) => stands_alone.then_some((Action::Remove, before == lead)),
            Some(_) if governor.is(RENAMES) => {
                let has_new_name = self.is_path.get(at + 2) == Some(&true) || word.gap.contains(['→', '>']);
                Some((if has_new_name { Action::Remove } else { Action::Change }, before == lead))
            }
            Some(_) if governor.is("import") => None,
            // What is generated, the program may write when it runs.
            Some(action) if governor.is("generate") => Some((action, false)),
            // "Add `a.py` to the list" changes the list.
            Some(_) if governor.is("add register") && words.get(at + 1).is_some_and(|it| it.is("to in")) => None,
            Some(action) if is_new || governor.is("write") && action == Action::Create => {
                Some((Action::Create, before == lead))
            }
            Some(action) => Some((action, before == lead)),
            None if governor.is(POINTS)
                || words[before.saturating_sub(4).max(lead + 1).min(at)..at].iter().any(|it| it.is(MODELS)) =>
            {
                None
            }
            None if governor.is("from") => {
                (words[lead].is(REMOVES) || words[lead].is("export move extract")).then_some((Action::Change, false))
            }
            None if governor.is("to") && is_rename(lead) => Some((Action::Create, true)),
            None if governor.is(PLACES) => {
                Some((if is_new { Action::Create } else { Action::Change }, is_new || before == lead))
            }
            // After the file that is written, the rest tells what goes into it.
            None if governor.is("for with") || earlier[lead..at].iter().any(Option::is_some) => None,
            None if words[lead].is(CREATES) && words[at - 1].is("file module script") => Some((Action::Create, true)),
            None => Some((Action::Change, false)),
        }
    }
}
