use std::path::Path;
use std::time::{Duration, Instant};

use donegate_rules::error::{Context, Error, Result};
use donegate_rules::secret::Secret;
use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstRootNode};

use super::Exit;
use super::prompt::Prompt;
use super::ui::{self, inline, style};
use crate::config::Settings;
use crate::config::TelegramSettings;
use crate::server::notices::telegram::{Bot, Message};
use crate::server::notices::{Channel, Failure, Notice, Outlook};
use crate::system::home::Home;
use crate::system::{files, random};

const PATIENCE: Duration = Duration::from_mins(10);

/// Connect a Telegram bot, for notices and for deferring from your phone
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Ask for the token that @BotFather gave you, find the chat and your user id, and save them
    Setup {
        /// A Bot API server of your own
        #[arg(long, value_name = "URL", default_value_t = TelegramSettings::default().api_base)]
        api_base: String,

        #[command(flatten)]
        prompt: Prompt,
    },
}

impl Args {
    pub fn execute(self) -> Result<Exit> {
        let (Action::Setup { api_base, prompt }, home) = (self.action, Home::locate()?);
        let (present, file) = (Settings::of_server(&home)?.telegram, home.config_file());
        let token = Secret::new(prompt.ask("The bot's token, from @BotFather")?);
        if present.is_some_and(|present| present.token == token && present.operator_user_id != 0) {
            return Err(Error::conflict("this bot is set up already, and the server reads its messages")
                .hint(format!("to choose another chat, first remove `telegram` from {}", file.display())));
        }
        let mut settings = TelegramSettings { token, api_base, ..TelegramSettings::default() };
        let bot = Bot::new(&settings);
        let (me, code) = (bot.me().map_err(failed)?, random::hex(3)?);
        // Anybody can write to a bot, so the operator is whoever can read this terminal.
        let command = format!("/start@{} {code}", inline(&me.username));
        ui::note(format_args!(
            "Send this in the chat or group where you want notices:\n\n  {}\n",
            style(command).bold()
        ));
        let (message, operator) = ui::progress("Waiting for it", || wait_for(&bot, &code))?;
        (settings.chat_id, settings.operator_user_id) = (message.chat.id, operator);

        let title = "donegate's notices will come here.".to_owned();
        settings.deliver(&Notice { title, ..Notice::default() }, &mut 0).map_err(failed)?;
        home.create()?;
        save(&file, &settings)?;
        let chat = message.chat.title.as_deref().unwrap_or("your chat with the bot");
        ui::out(format_args!(
            "Notices go to {}, and only user {operator} can defer work. Saved in {}.",
            inline(chat),
            file.display()
        ));
        if message.chat.title.is_some() && !me.can_read_all_group_messages {
            ui::note("Unless the bot is an admin there, it sees only buttons, replies and commands such as /defer.");
        }
        Ok(Exit::Done)
    }
}

/// The message that ends in `code`, and its author.
fn wait_for(bot: &Bot, code: &str) -> Result<(Message, i64)> {
    let (deadline, mut offset) = (Instant::now() + PATIENCE, None);
    while Instant::now() < deadline {
        for update in bot.updates(offset).map_err(failed)? {
            offset = Some(update.update_id + 1);
            let Some(message) = update.message.filter(|it| it.text.trim_end().ends_with(code)) else { continue };
            match message.author().map(|author| author.id) {
                Some(author) => return Ok((message, author)),
                None => ui::note("That was forwarded, or sent anonymously. Send it as yourself."),
            }
        }
    }
    Err(Error::failed("the message did not come within ten minutes").hint("add the bot to the chat, and try again"))
}

/// Replaces the `telegram` section, and leaves the rest of the file as it was written.
fn save(file: &Path, settings: &TelegramSettings) -> Result<()> {
    let file = &file.canonicalize().unwrap_or_else(|_| file.to_owned());
    let text = files::read_text(file, u32::MAX.into())?.unwrap_or_default();
    let root = CstRootNode::parse(&text, &ParseOptions::default()).context(file.display())?;
    let section = CstInputValue::Object(vec![
        ("token".into(), settings.token.expose().into()),
        ("chatId".into(), CstInputValue::Number(settings.chat_id.to_string())),
        ("operatorUserId".into(), CstInputValue::Number(settings.operator_user_id.to_string())),
        ("apiBase".into(), settings.api_base.as_str().into()),
    ]);
    let top = root.object_value_or_set();
    match top.get("telegram") {
        Some(old) => old.set_value(section),
        None => _ = top.append("telegram", section),
    }
    files::write_atomically(file, root.to_string().as_bytes(), 0o600)
}

fn failed(failure: Failure) -> Error {
    let error = Error::failed(format!("Telegram: {}", failure.reason));
    if failure.outlook == Outlook::Refused { error } else { error.hint("try again") }
}
