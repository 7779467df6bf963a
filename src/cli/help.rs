//! The first page of `--help`, with the commands grouped by what they are for.

use clap::Command;
use clap::builder::StyledStr;

const GROUPS: [(&str, &str); 6] = [
    ("Run an agent", "run plan check stop demo"),
    ("See what happened", "dashboard attention status runs explain restore"),
    ("Decide, with the PIN", "ratify ack override pin"),
    ("Drive a run yourself", "start claim verify end gate"),
    ("Set up", "init uninstall service telegram notify doctor completions man schema"),
    ("Called by other programs", "serve hook git-hook"),
];

pub fn grouped(root: Command) -> Command {
    let (mut template, style) =
        (StyledStr::from("{about}\n\n{usage-heading} {usage}\n\n"), *root.get_styles().get_header());
    for (heading, names) in GROUPS {
        let members = names.split(' ').filter_map(|name| root.find_subcommand(name)).enumerate();
        let members = members.map(|(order, command)| command.clone().display_order(order));
        let group =
            Command::new("").subcommands(members).disable_help_subcommand(true).max_term_width(super::HELP_WIDTH);
        let rows = group.help_template("{subcommands}").render_help();
        template.push_str(&format!("{style}{heading}:{style:#}\n{}\n", rows.ansi()));
    }
    template.push_str(&format!("{style}Options:{style:#}\n{{options}}{{after-help}}"));
    root.help_template(template)
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    #[test]
    fn every_command_is_listed_once() {
        let root = crate::cli::Cli::command();
        let page = super::grouped(root.clone()).render_help().to_string();
        for name in root.get_subcommands().map(|command| command.get_name()) {
            assert_eq!(page.matches(&format!("\n  {name} ")).count(), 1, "{name} in\n{page}");
        }
    }
}
