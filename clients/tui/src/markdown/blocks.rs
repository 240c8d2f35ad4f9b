//! Turns the Markdown parser's events into styled lines.

use pulldown_cmark::{CodeBlockKind, Event, HeadingLevel, LinkType, Parser, Tag, TagEnd};
use ratatui_core::style::Style;

use super::highlight::highlight;
use super::table::Table;
use crate::text::{Line, line, span, truncate, wrap_around_urls};
use crate::theme::{ACCENT, BOLD, CROSSED_OUT, ITALIC, MUTED, PLAIN, UNDERLINED};

/// Deeper quotes and lists are not indented any further.
const MAX_DEPTH: usize = 12;
const MIN_TEXT_WIDTH: usize = 8;
const MAX_RULE_WIDTH: usize = 40;

pub fn draw(parser: Parser, width: usize) -> Vec<Line> {
    let mut writer = Writer { width, ..Writer::default() };
    parser.for_each(|event| writer.write(event));
    writer.end_line();
    writer.lines
}

/// A quote or a list item. It puts a prefix before each of its rows.
struct Container {
    /// The prefix of the next row.
    prefix: String,
    /// The prefix of the rows after the first.
    later_prefix: String,
}

#[derive(Default)]
struct Writer {
    width: usize,
    lines: Vec<Line>,
    /// The unfinished line, which is not wrapped yet.
    current: Line,
    styles: Vec<Style>,
    containers: Vec<Container>,
    /// The next number of each open list. A list with bullets has none.
    lists: Vec<Option<u64>>,
    /// The address to show after each open link.
    links: Vec<Option<String>>,
    /// The language and the text of the open code block.
    code: Option<(String, String)>,
    table: Option<Table>,
    needs_blank_line: bool,
}

impl Writer {
    fn write(&mut self, event: Event) {
        match event {
            Event::Start(tag) => self.start(tag),
            Event::End(tag) => self.end(tag),
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => match &mut self.code {
                Some((_, code)) => code.push_str(&text),
                None => self.add(&text, PLAIN),
            },
            Event::Code(text) => self.add(&text, ACCENT),
            Event::SoftBreak | Event::HardBreak => self.end_line(),
            Event::TaskListMarker(is_done) => self.add(if is_done { "[x] " } else { "[ ] " }, MUTED),
            Event::Rule => {
                self.end_line();
                self.add_row(line("─".repeat(self.text_width().min(MAX_RULE_WIDTH)), MUTED));
                self.end_block();
            }
            Event::FootnoteReference(text) | Event::InlineMath(text) | Event::DisplayMath(text) => {
                self.add(&text, PLAIN);
            }
        }
    }

    fn start(&mut self, tag: Tag) {
        match tag {
            Tag::Emphasis => self.push_style(ITALIC),
            Tag::Strong => self.push_style(BOLD),
            Tag::Strikethrough => self.push_style(CROSSED_OUT),
            Tag::Link { link_type, dest_url, .. } | Tag::Image { link_type, dest_url, .. } => {
                let shows_address = matches!(link_type, LinkType::Autolink | LinkType::Email);
                self.links.push((!shows_address && !dest_url.is_empty()).then(|| dest_url.to_string()));
                self.push_style(UNDERLINED);
            }
            Tag::Heading { level, .. } => {
                self.end_line();
                self.push_style(if level <= HeadingLevel::H2 { BOLD.patch(UNDERLINED) } else { BOLD });
            }
            Tag::CodeBlock(kind) => {
                self.end_line();
                let language = if let CodeBlockKind::Fenced(info) = kind { info.to_string() } else { String::new() };
                self.code = Some((language, String::new()));
            }
            Tag::BlockQuote(_) => self.open_container("│ ".into(), "│ ".into()),
            Tag::List(first_number) => {
                self.end_line();
                self.lists.push(first_number);
            }
            Tag::Item => {
                let marker = match self.lists.last_mut() {
                    Some(Some(number)) => format!("{}. ", std::mem::replace(number, *number + 1)),
                    _ => "• ".into(),
                };
                let indent = " ".repeat(marker.chars().count());
                self.open_container(marker, indent);
            }
            Tag::Table(alignments) => {
                self.end_line();
                self.table = Some(Table { alignments, rows: Vec::new() });
            }
            Tag::TableHead | Tag::TableRow => {
                self.push_style(if tag == Tag::TableHead { BOLD } else { PLAIN });
                self.table.iter_mut().for_each(|table| table.rows.push(Vec::new()));
            }
            _ => self.end_line(),
        }
    }

    fn end(&mut self, tag: TagEnd) {
        match tag {
            TagEnd::Emphasis | TagEnd::Strong | TagEnd::Strikethrough | TagEnd::TableHead | TagEnd::TableRow => {
                self.styles.pop();
            }
            TagEnd::Link | TagEnd::Image => {
                self.styles.pop();
                let label = self.current.spans.last().map(|span| span.content.to_string());
                if let Some(address) = self.links.pop().flatten().filter(|address| Some(address) != label.as_ref()) {
                    self.add(&format!(" ({address})"), MUTED);
                }
            }
            TagEnd::Heading(_) => {
                self.styles.pop();
                self.end_block();
            }
            TagEnd::CodeBlock => {
                let (language, code) = self.code.take().unwrap_or_default();
                let label = language.split_whitespace().next().unwrap_or("code");
                self.add_row(truncate(line(format!("┌─ {label}"), MUTED), self.text_width()));
                // Code has no prefix, even in a list or a quote, so that it copies unchanged.
                self.lines.extend(highlight(&language, &code));
                self.add_row(line("└─", MUTED));
                self.end_block();
            }
            TagEnd::BlockQuote(_) | TagEnd::Item => {
                self.end_line();
                if self.containers.last().is_some_and(|container| container.prefix != container.later_prefix) {
                    self.add_row(Line::default());
                }
                self.containers.pop();
                self.end_block();
            }
            TagEnd::List(_) => {
                self.lists.pop();
                self.end_block();
            }
            TagEnd::TableCell => {
                let cell = std::mem::take(&mut self.current);
                if let Some(row) = self.table.as_mut().and_then(|table| table.rows.last_mut()) {
                    row.push(cell);
                }
            }
            TagEnd::Table => {
                let rows = self.table.take().map(|table| table.draw(self.text_width()));
                rows.into_iter().flatten().for_each(|row| self.add_row(row));
                self.end_block();
            }
            _ => self.end_block(),
        }
    }

    fn style(&self) -> Style {
        self.styles.last().copied().unwrap_or(PLAIN)
    }

    fn push_style(&mut self, style: Style) {
        self.styles.push(self.style().patch(style));
    }

    fn open_container(&mut self, prefix: String, later_prefix: String) {
        self.end_line();
        self.add_blank_line_if_needed();
        self.containers.push(Container { prefix, later_prefix });
    }

    fn text_width(&self) -> usize {
        let indent = self.containers.iter().take(MAX_DEPTH).map(|container| container.prefix.chars().count()).sum();
        self.width.saturating_sub(indent).max(MIN_TEXT_WIDTH)
    }

    fn add(&mut self, text: &str, style: Style) {
        for (index, piece) in text.split('\n').enumerate() {
            if index > 0 {
                self.end_line();
            }
            if !piece.is_empty() {
                self.current.spans.push(span(piece, self.style().patch(style)));
            }
        }
    }

    fn end_line(&mut self) {
        let current = std::mem::take(&mut self.current);
        if !current.spans.is_empty() {
            wrap_around_urls(&current, self.text_width()).into_iter().for_each(|row| self.add_row(row));
        }
    }

    /// A list has no blank lines. Otherwise its look would depend on items that have not arrived yet.
    fn end_block(&mut self) {
        self.end_line();
        self.needs_blank_line = self.lists.is_empty() && !self.lines.is_empty();
    }

    fn add_blank_line_if_needed(&mut self) {
        if std::mem::take(&mut self.needs_blank_line) {
            let prefixes = self.containers.iter().take(MAX_DEPTH);
            self.lines.push(prefixes.map(|container| span(&container.later_prefix, MUTED)).collect());
        }
    }

    fn add_row(&mut self, row: Line) {
        self.add_blank_line_if_needed();
        let prefixes = self
            .containers
            .iter_mut()
            .take(MAX_DEPTH)
            .map(|container| span(std::mem::replace(&mut container.prefix, container.later_prefix.clone()), MUTED));
        self.lines.push(prefixes.chain(row.spans).collect());
    }
}
