//! Enough of an agent's command line to find its prompt, and the options that bear on hooks.

use std::ops::Range;

/// Which options take values, as names separated by spaces. Any other is a plain flag.
pub struct Grammar {
    /// Takes the next word, unless that is an option.
    pub one_value: &'static str,
    /// Takes every word up to the next option.
    pub many_values: &'static str,
}

pub struct Given {
    pub name: String,
    pub value: Option<String>,
    /// The words that it takes up.
    pub span: Range<usize>,
}

pub struct Arguments {
    options: Vec<Given>,
    pub operands: Vec<String>,
}

impl Arguments {
    pub fn parse(words: &[String], grammar: &Grammar) -> Self {
        let (mut options, mut operands) = (Vec::new(), Vec::new());
        let mut next = 0;
        while let Some(word) = words.get(next) {
            let start = next;
            next += 1;
            if word == "--" {
                operands.extend_from_slice(&words[next..]);
                break;
            } else if let Some((name, value)) =
                word.split_at_checked(2).filter(|(name, value)| !value.is_empty() && lists(grammar.one_value, name))
            {
                let value = Some(value.strip_prefix('=').unwrap_or(value).to_owned());
                options.push(Given { name: name.to_owned(), value, span: start..next });
            } else if !is_option(word) {
                operands.push(word.clone());
            } else if let Some((name, value)) = word.split_once('=') {
                options.push(Given { name: name.to_owned(), value: Some(value.to_owned()), span: start..next });
            } else {
                let most =
                    if lists(grammar.many_values, word) { words.len() } else { lists(grammar.one_value, word).into() };
                next += words[next..].iter().take(most).take_while(|word| !is_option(word)).count();
                let value = words[start + 1..next].first().cloned();
                options.push(Given { name: word.clone(), value, span: start..next });
            }
        }
        Self { options, operands }
    }

    /// Each use of an option among `names`, which spaces separate.
    pub fn all(&self, names: &'static str) -> impl DoubleEndedIterator<Item = &Given> {
        self.options.iter().filter(move |given| lists(names, &given.name))
    }

    pub fn last(&self, names: &'static str) -> Option<&Given> {
        self.all(names).next_back()
    }

    pub fn value(&self, names: &'static str) -> Option<&str> {
        self.last(names)?.value.as_deref()
    }
}

impl Given {
    /// The option again, as the words of another command.
    pub fn words(&self) -> impl Iterator<Item = String> {
        std::iter::once(self.name.clone()).chain(self.value.clone())
    }
}

fn lists(names: &str, name: &str) -> bool {
    names.split_whitespace().any(|listed| listed == name)
}

/// A prompt may start with a dash too, as a Markdown list or front matter does.
fn is_option(word: &str) -> bool {
    let name = word.split('=').next().unwrap_or(word);
    name.len() > 1 && name.starts_with('-') && !name.contains(char::is_whitespace)
}
