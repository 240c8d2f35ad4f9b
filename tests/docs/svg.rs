//! A terminal's screen as a picture.

use vt100::{Cell, Color, Screen};

const COLUMN: f32 = 8.4;
const ROW: f32 = 18.0;
const MARGIN: f32 = 10.0;

#[derive(PartialEq)]
struct Style {
    ink: String,
    paper: String,
    is_bold: bool,
    is_italic: bool,
}

/// Every cell must have its colours in RGB. Those of the last one fill the margin.
pub fn draw(screen: &Screen) -> String {
    let (rows, columns) = screen.size();
    let ground = style(screen.cell(rows - 1, columns - 1).unwrap()).paper;
    let (mut papers, mut texts) = (String::new(), String::new());
    for row in 0..rows {
        let cells: Vec<_> = (0..columns).map(|column| screen.cell(row, column).unwrap()).collect();
        let (mut x, y) = (MARGIN, MARGIN + f32::from(row) * ROW);
        // A symbol may come from a font of another width, so it is placed by itself.
        let joins =
            |a: &Cell, b: &Cell| a.contents() == b.contents() || a.contents().is_ascii() && b.contents().is_ascii();
        for run in cells.chunk_by(|a, b| style(a) == style(b) && joins(a, b)) {
            let (Style { ink, paper, is_bold, is_italic }, width) = (style(run[0]), run.len() as f32 * COLUMN);
            if paper != ground {
                papers += &format!(r#"<path d="M{x:.1} {y}h{width:.1}v{ROW}H{x:.1}" fill="{paper}"/>"#);
            }
            let text: String = run.iter().map(|cell| if cell.has_contents() { cell.contents() } else { " " }).collect();
            let text = text.trim_end();
            if !text.is_empty() {
                let (length, baseline) = (text.chars().count() as f32 * COLUMN, y + 14.0);
                let weight = if is_bold { r#" font-weight="bold""# } else { "" };
                let slant = if is_italic { r#" font-style="italic""# } else { "" };
                let text = text.replace('&', "&amp;").replace('<', "&lt;").replace(' ', "\u{a0}");
                texts += &format!(
                    r#"<text x="{x:.1}" y="{baseline}" textLength="{length:.1}" fill="{ink}"{weight}{slant}>{text}</text>"#
                );
            }
            x += width;
        }
        texts.push('\n');
    }
    let (width, height) = (f32::from(columns) * COLUMN + 2.0 * MARGIN, f32::from(rows) * ROW + 2.0 * MARGIN);
    format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="{width:.0}" height="{height}" viewBox="0 0 {width:.0} {height}" font-family="Menlo,'DejaVu Sans Mono',Consolas,monospace" font-size="14">
<rect width="100%" height="100%" rx="6" fill="{ground}"/>
<g shape-rendering="crispEdges">{papers}</g>
{texts}</svg>
"#
    )
}

fn style(cell: &Cell) -> Style {
    let hex = |color| match color {
        Color::Rgb(red, green, blue) => format!("#{red:02x}{green:02x}{blue:02x}"),
        _ => "none".to_owned(),
    };
    let (front, back) = (hex(cell.fgcolor()), hex(cell.bgcolor()));
    let (ink, paper) = if cell.inverse() { (back, front) } else { (front, back) };
    Style { ink, paper, is_bold: cell.bold(), is_italic: cell.italic() }
}
