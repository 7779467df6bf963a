//! Which documents a run has, and which of them describe one feature.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::document::Document;
use super::file::Change;
use super::inputs::{Inputs, Role};
use super::renames::pair_up_where;
use crate::classes::Class;
use crate::names;
use crate::paths;

/// File names that a format fixes, so that the folder names the feature.
const FIXED_NAMES: [&str; 7] = ["spec", "proposal", "requirements", "bugfix", "design", "plan", "tasks"];
const SHARED_FOLDERS: [&str; 9] =
    ["docs", "doc", "specs", "plans", "tasks", "audits", "incidents", "completed", "archive"];
const ROLES: [&str; 9] =
    ["design", "plan", "spec", "implementation", "impl", "tasks", "prd", "requirements", "proposal"];

pub struct Member<'a> {
    pub key: String,
    pub path: &'a str,
    pub document: &'a Document,
    pub role: Role,
    /// It is an artifact that must be shown to be built.
    pub must_be_built: bool,
    /// What it promises is the run's work.
    pub is_plan: bool,
    pub vouched_by: &'a [String],
}

pub struct Feature<'a> {
    pub slug: String,
    pub members: Vec<Member<'a>>,
}

pub fn has_a_fixed_name(path: &str) -> bool {
    paths::is_markdown(path) && FIXED_NAMES.iter().any(|it| it.eq_ignore_ascii_case(paths::stem(path)))
}

/// The new files among those that are `wanted`: not an older file under another name.
pub fn new_files(change: &Change, wanted: impl Fn(&str) -> bool) -> Vec<&str> {
    let new: Vec<_> = change.iter().filter(|(path, file)| !file.existed && wanted(path)).collect();
    let printed: Vec<_> = new.iter().filter_map(|(path, file)| Some((path.as_str(), file.print.as_ref()?))).collect();
    let gone: Vec<_> = change.values().filter(|file| !file.exists).filter_map(|file| file.print.as_ref()).collect();
    let pairs = pair_up_where(&gone, &printed.iter().map(|it| it.1).collect::<Vec<_>>(), |_, _| true);
    let renamed: BTreeSet<_> = pairs.into_iter().map(|(_, to)| printed[to].0).collect();
    new.into_iter().map(|(path, _)| path.as_str()).filter(|path| !renamed.contains(path)).collect()
}

pub fn gather<'a>(inputs: &Inputs<'a>) -> Vec<Feature<'a>> {
    let role = |path: &str, role: Role| {
        if role != Role::Given && (inputs.drafts || (inputs.declared)(path)) { Role::Declared } else { role }
    };
    let mut members = Vec::new();
    for source in
        inputs.sources.iter().filter(|it| !matches!(it.class, Class::Script | Class::Runbook) || it.role == Role::Given)
    {
        members.push(Member {
            key: source.key.clone(),
            path: &source.path,
            document: &source.document,
            role: role(&source.path, source.role),
            must_be_built: source.class.needs_report() && source.role != Role::Given,
            is_plan: source.class.needs_report()
                // Where the path alone does not make it one, the project has said that it is.
|| (source.class == Class::Plan && !paths::may_be_plan(&source.path))
                || source.role == Role::Given
                || source.document.reads_as_plan(&source.path),
            vouched_by: &source.vouched_by,
        });
    }
    let known: BTreeSet<_> = inputs.sources.iter().map(|it| it.path.as_str()).collect();
    for path in new_files(inputs.change, |path| paths::is_markdown(path) && !(inputs.never)(path)) {
        let Some(document) = inputs.change[path].document.as_deref().filter(|_| !known.contains(path)) else {
            continue;
        };
        let (is_plan, role) = (document.reads_as_plan(path), role(path, Role::Made));
        members.push(Member {
            key: String::new(),
            path,
            document,
            role,
            must_be_built: false,
            is_plan,
            vouched_by: &[],
        });
    }
    let homes: BTreeSet<_> = members
        .iter()
        .filter(|it| (it.is_plan || it.must_be_built) && has_a_fixed_name(it.path))
        .map(|it| names::split(it.path).0)
        .collect();
    let mut groups: BTreeMap<String, Vec<Member<'a>>> = BTreeMap::new();
    for mut member in members {
        let is_home = |folder: &&str| homes.contains(folder) && !SHARED_FOLDERS.contains(&paths::name(folder));
        let home = names::folders_above(member.path).find(is_home).filter(|home| {
            !member.must_be_built || has_a_fixed_name(member.path) || paths::name(home) == paths::stem(member.path)
        });
        // Beside a feature's plan stand its research and its examples, whose steps are not the run's.
        member.is_plan &= home.is_none()
            || has_a_fixed_name(member.path)
            || member.must_be_built
            || member.role == Role::Given
            || paths::stem(member.path).to_lowercase().contains("plan");
        if home.is_none() && !member.is_plan {
            continue;
        }
        let slug = slug(home.map_or(paths::stem(member.path), paths::name));
        if member.key.is_empty() {
            member.key = format!("{slug}/{}", home.map_or(member.path, |home| &member.path[home.len()..]));
        }
        groups.entry(slug).or_default().push(member);
    }
    let mut features =
        join_plans_to_designs(groups.into_iter().flat_map(|(slug, members)| apart(&slug, members)).collect());
    features.iter_mut().for_each(share_the_role);
    features
}

/// A name less its date, and less the words that say which of a feature's documents it is.
fn slug(name: &str) -> String {
    let name = name.to_lowercase();
    let mut words: Vec<_> = name.split(['-', '_', '.', ' ']).collect();
    let is_number = |word: &&&str| !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_digit());
    let date = match words.iter().take_while(is_number).map(|word| word.len()).collect::<Vec<_>>()[..] {
        [4, 2, 2, ..] => 3,
        [8, ..] => 1,
        _ => 0,
    };
    words.drain(..date.min(words.len() - 1));
    while words.len() > 1 && ROLES.contains(&words[words.len() - 1]) {
        words.pop();
    }
    let skipped = usize::from(words.len() > 1 && ["prd", "tasks", "plan", "spec"].contains(&words[0]));
    words[skipped..].join("-")
}

/// Documents of one name are one feature only if they play different parts in it. `docs/specs/a/api.md` and
/// `docs/specs/b/api.md` are two, and so are a spec and an incident.
fn apart<'a>(slug: &str, members: Vec<Member<'a>>) -> Vec<Feature<'a>> {
    let part = |member: &Member<'_>| {
        let last = paths::stem(member.path).rsplit(['-', '_', '.']).next().unwrap_or_default().to_lowercase();
        (member.path.contains("plans/"), ROLES.iter().position(|it| *it == last))
    };
    let mut features: Vec<Feature<'a>> = Vec::new();
    for member in members {
        let is_a_rival =
            |other: &Member<'_>| other.must_be_built && member.must_be_built && part(other) == part(&member);
        let is_near = |feature: &&mut Feature<'a>| {
            feature.members.iter().any(|it| names::split(it.path).0 == names::split(member.path).0)
        };
        let mut open: Vec<_> = features.iter_mut().filter(|it| !it.members.iter().any(is_a_rival)).collect();
        let at = open.iter_mut().position(|it| is_near(&&mut **it)).unwrap_or(0);
        match open.into_iter().nth(at) {
            Some(feature) => feature.members.push(member),
            None => features.push(Feature { slug: slug.to_owned(), members: vec![member] }),
        }
    }
    features
}

/// A plan that names its design, or whose name begins with the design's, is judged with it.
fn join_plans_to_designs(mut features: Vec<Feature<'_>>) -> Vec<Feature<'_>> {
    let has_steps =
        |feature: &Feature<'_>| feature.members.iter().any(|it| it.is_plan && it.document.outline.has_steps);
    let plans: Vec<_> = (0..features.len()).filter(|at| has_steps(&features[*at])).collect();
    if plans.is_empty() {
        return features;
    }
    let designs = || (0..features.len()).filter(|at| plans.binary_search(at).is_err());
    let by_name: HashMap<_, _> = designs()
        .flat_map(|at| features[at].members.iter().map(move |it| (paths::name(it.path), (at, it.path))))
        .collect();
    let by_slug: HashMap<_, _> = designs()
        .filter(|at| features[*at].members.iter().any(|it| it.path.contains("design")))
        .map(|at| (features[at].slug.as_str(), at))
        .collect();
    let design_of = |plan: &Feature<'_>| {
        let mut named = plan.members.iter().flat_map(|it| &it.document.outline.implements);
        let named = named.find_map(|path| {
            by_name.get(paths::name(path)).filter(|(_, it)| it.ends_with(path.as_str())).map(|it| it.0)
        });
        named.or_else(|| plan.slug.rmatch_indices('-').find_map(|(end, _)| by_slug.get(&plan.slug[..end]).copied()))
    };
    let moves: Vec<_> = plans.iter().filter_map(|&at| Some((at, design_of(&features[at])?))).collect();
    for (plan, design) in moves {
        let members = std::mem::take(&mut features[plan].members);
        features[design].members.extend(members);
    }
    features.retain(|feature| !feature.members.is_empty());
    features
}

/// Who asks for `spec.md` asks for the `plan.md` and `tasks.md` that its format puts beside it.
fn share_the_role(feature: &mut Feature<'_>) {
    let shared = feature.members.iter().filter(|it| has_a_fixed_name(it.path)).map(|it| it.role).max();
    for member in feature.members.iter_mut().filter(|it| it.role == Role::Made && !it.must_be_built) {
        member.role = member.role.max(shared.unwrap_or(Role::Made));
    }
}
