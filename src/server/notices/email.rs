//! Notices by SMTP.

use lettre::message::header::ContentType;
use lettre::message::{Mailbox, Mailboxes, header};
use lettre::transport::smtp::authentication::Credentials;
use lettre::transport::smtp::client::{Certificate, Tls, TlsParameters};
use lettre::{Message, SmtpTransport, Transport};

use super::notice::shorten;
use super::{Channel, Failure, Notice, SEND_TIMEOUT};
use crate::config::{EmailSettings, Security};

const LONGEST_BODY: usize = 1024 * 1024;
const LONGEST_SUBJECT: usize = 200;

impl Channel for EmailSettings {
    fn deliver(&self, notice: &Notice, _: &mut usize) -> Result<(), Failure> {
        let message = self.compose(notice)?;
        self.transport()?.send(&message).map(drop).map_err(|error| {
            let reason = self.password.scrub(&format!("{}: {error}", self.host));
            if error.is_permanent() || error.is_client() || error.is_tls() {
                Failure::refused(reason)
            } else {
                Failure::passing(reason)
            }
        })
    }
}

impl EmailSettings {
    fn compose(&self, notice: &Notice) -> Result<Message, Failure> {
        let invalid = |key, value| Failure::refused(format!("email.{key} is {value:?}, which is not an address"));
        let from: Mailbox = self.from.trim().parse().map_err(|_| invalid("from", &self.from))?;
        let to: Mailboxes = self.to.trim().parse().map_err(|_| invalid("to", &self.to))?;
        Message::builder()
            .message_id(None)
            .from(from)
            .mailbox(header::To::from(to))
            .subject(shorten(&notice.title, LONGEST_SUBJECT))
            .header(ContentType::TEXT_PLAIN)
            .body(notice.text(LONGEST_BODY))
            .map_err(|error| Failure::refused(format!("cannot compose the email: {error}")))
    }

    fn transport(&self) -> Result<SmtpTransport, Failure> {
        let usual = if self.port == Some(465) { Security::Tls } else { Security::Starttls };
        let (tls, usual_port) = match self.security.unwrap_or(usual) {
            Security::Starttls => (Tls::Required(self.tls()?), 587),
            Security::Tls => (Tls::Wrapper(self.tls()?), 465),
            Security::None => (Tls::None, 25),
        };
        let mut transport = SmtpTransport::builder_dangerous(&self.host)
            .port(self.port.unwrap_or(usual_port))
            .tls(tls)
            .timeout(Some(SEND_TIMEOUT));
        if let Some(username) = &self.username {
            transport = transport.credentials(Credentials::new(username.clone(), self.password.expose().to_owned()));
        }
        Ok(transport.build())
    }

    fn tls(&self) -> Result<TlsParameters, Failure> {
        let mut tls = TlsParameters::builder(self.host.clone());
        if let Some(file) = &self.ca_file {
            let unusable = |error: String| Failure::refused(format!("email.caFile, {}: {error}", file.display()));
            let pem = std::fs::read(file).map_err(|error| unusable(error.to_string()))?;
            tls = tls.add_root_certificate(Certificate::from_pem(&pem).map_err(|error| unusable(error.to_string()))?);
        }
        tls.build().map_err(|error| Failure::refused(format!("cannot set up TLS: {error}")))
    }
}
