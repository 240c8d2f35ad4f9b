//! The floor: a program that does only the work that no assistant can avoid.
//!
//! `floor SOCKET HOST:PORT` relays between the clients of a Unix socket and the scripted model. Each connection is one
//! conversation. The client sends a prompt as one line, and receives the bytes of the model's HTTP responses unchanged.
//! With no arguments, the program prints a prompt line and waits.
//!
//! The program finds values by the text around them, so it understands only the JSON that wire_formats.py writes.

use std::fmt::Write as _;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};
use std::net::TcpStream;
use std::os::unix::net::{UnixListener, UnixStream};
use std::process::{Command, Stdio};
use std::{env, thread};

/// The scripted model plays its script only for a request that has tools.
const BODY_START: &str = r#"{"model":"mock","stream":true,"tools":[{}],"messages":[{"role":"system","content":""}"#;
const BODY_END: &str = "]}";
/// Vantage's `grep` tool returns this many matches.
const MATCHES: usize = 100;

fn main() -> io::Result<()> {
    let arguments: Vec<String> = env::args().collect();
    let [_, socket, address] = arguments.as_slice() else {
        println!("Ask anything");
        return io::stdin().read_line(&mut String::new()).map(drop);
    };
    let log = File::options().create(true).append(true).open(format!("{socket}.log"))?;
    let listener = UnixListener::bind(socket)?;
    println!("listening");
    thread::scope(|scope| {
        loop {
            let (client, _) = listener.accept()?;
            scope.spawn(|| converse(client, address, &log).expect("the conversation failed"));
        }
    })
}

fn converse(client: UnixStream, address: &str, log: &File) -> io::Result<()> {
    let model = TcpStream::connect(address)?;
    model.set_nodelay(true)?;
    let mut responses = BufReader::with_capacity(1 << 16, Relay { model: &model, client: &client });
    let mut history = History { messages: String::new(), log };
    for prompt in BufReader::new(&client).lines() {
        history.append("user", &escape(&prompt?))?;
        loop {
            history.send(&model)?;
            let answer = read_answer(&mut responses)?;
            history.append("assistant", &answer.text)?;
            let Some((tool, argument)) = answer.call else { break };
            history.append("tool", &escape(&run_tool(&tool, &argument)?))?;
        }
    }
    Ok(())
}

/// Reads from the model, and copies the bytes to the client before anything looks at them.
struct Relay<'a> {
    model: &'a TcpStream,
    client: &'a UnixStream,
}

impl Read for Relay<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.model.read(buffer)?;
        self.client.write_all(&buffer[..count])?;
        Ok(count)
    }
}

struct History<'a> {
    messages: String,
    log: &'a File,
}

impl History<'_> {
    /// The log is never synced. Vantage's SQLite has a WAL and `synchronous = NORMAL`, so its commits do not sync.
    fn append(&mut self, role: &str, escaped_text: &str) -> io::Result<()> {
        let start = self.messages.len();
        write!(self.messages, r#",{{"role":"{role}","content":"{escaped_text}"}}"#).map_err(io::Error::other)?;
        self.log.write_all(&self.messages.as_bytes()[start..])
    }

    fn send(&self, model: &TcpStream) -> io::Result<()> {
        let length = BODY_START.len() + self.messages.len() + BODY_END.len();
        let mut request = BufWriter::new(model);
        write!(request, "POST /v1/chat/completions HTTP/1.1\r\nContent-Length: {length}\r\n\r\n")?;
        write!(request, "{BODY_START}{}{BODY_END}", self.messages)?;
        request.flush()
    }
}

#[derive(Default)]
struct Answer {
    /// The text keeps its JSON escapes. For a tool call, the text names the tool and its argument.
    text: String,
    /// The tool's name and its one argument.
    call: Option<(String, String)>,
}

fn read_answer(responses: &mut impl BufRead) -> io::Result<Answer> {
    let mut answer = Answer::default();
    let mut line = String::new();
    while !line.starts_with("data: [DONE]") {
        line.clear();
        if responses.read_line(&mut line)? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        } else if !line.starts_with("data:") {
            continue;
        }
        if let Some(text) = between(&line, r#"{"content":""#, r#""},"finish_reason""#) {
            answer.text.push_str(text);
        } else if let Some(call) = between(&line, r#""function":{"name":""#, r#"\"}"}"#) {
            answer.text = escape(call);
            let parts = call.split_once(r#"","arguments":"{\"argument\": \""#);
            answer.call = parts.map(|(tool, argument)| (tool.to_owned(), argument.to_owned()));
        }
    }
    Ok(answer)
}

fn run_tool(tool: &str, argument: &str) -> io::Result<String> {
    match tool {
        "read" => fs::read_to_string(argument),
        "grep" => {
            let mut search = Command::new("rg").args(["-n", argument, "."]).stdout(Stdio::piped()).spawn()?;
            let output = BufReader::new(search.stdout.take().expect("the output is piped"));
            let matches: io::Result<Vec<String>> = output.lines().take(MATCHES).collect();
            search.kill()?;
            // The next request does not have to wait for the process to end.
            thread::spawn(move || search.wait());
            Ok(matches?.join("\n"))
        }
        _ => String::from_utf8(Command::new("sh").args(["-c", argument]).output()?.stdout).map_err(io::Error::other),
    }
}

fn between<'a>(text: &'a str, before: &str, after: &str) -> Option<&'a str> {
    Some(text.split_once(before)?.1.split_once(after)?.0)
}

/// Returns the text as the inside of a JSON string.
fn escape(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len() * 2);
    for character in text.chars() {
        match character {
            '"' | '\\' => escaped.extend(['\\', character]),
            '\n' => escaped.push_str("\\n"),
            ..' ' => escaped.push_str(&format!("\\u{:04x}", u32::from(character))),
            _ => escaped.push(character),
        }
    }
    escaped
}
