//! What ridge and principal-component regression keep of each component.

use shrink_core::Error;
use shrink_stats::ridge::{k_with_df, shrinkage};

use crate::draw::canvas::Canvas;
use crate::draw::colour::{BLUE, Colour, RED, ZERO};
use crate::draw::numbers::{brief, counted};
use crate::draw::outline::Outline;
use crate::draw::panel::{PART, Panel};
use crate::draw::scale::{Run, Scale};
use crate::error::{check, check_not_negative};
use crate::{Figure, Result};

/// Beyond this many components, bars would merge, so the area under them is filled.
const MOST_BARS: usize = 60;

impl Figure {
    /// The share of least squares that each method keeps along each principal component: e/(e + `k`) for ridge,
    /// and for PCR 1 on the first `components` and 0 on the others.
    ///
    /// `eigenvalues` are those of a ridge analysis or of PCR. Give `k`, `components` or both: one that is left out
    /// gets the degrees of freedom of the other.
    pub fn shrinkage(eigenvalues: &[f64], k: Option<f64>, components: Option<usize>) -> Result<Self> {
        check_not_negative("k", k)?;
        let mut above = f64::MAX;
        for &value in eigenvalues {
            check(
                "an eigenvalue",
                value,
                value > 0.0 && value <= above,
                "above 0, and no more than the one before",
            )?;
            above = value;
        }
        let rank = eigenvalues.len();
        let given = components.unwrap_or(0);
        check("the number of components", given as f64, given <= rank, "at most the number of eigenvalues")?;
        let k = match (k, components) {
            (Some(k), _) => k,
            (None, Some(0)) => f64::INFINITY,
            (None, Some(components)) => k_with_df(eigenvalues, components as f64)?,
            (None, None) => {
                return Err(
                    Error::Unsupported("shrinkage factors need k or a number of components".into()).into()
                );
            }
        };
        let ridge = shrinkage(eigenvalues, k);
        let df: f64 = ridge.iter().sum();
        let kept = components.unwrap_or(df.round() as usize);
        let pcr: Vec<f64> = (0..rank).map(|component| f64::from(component < kept)).collect();

        let k = if k.is_finite() { brief(k) } else { "∞".to_owned() };
        let panels = [
            panel(&ridge, BLUE, &format!("Ridge: k = {k}, df = {}", brief(df)), Some("Shrinkage factor")),
            panel(&pcr, RED, &format!("PCR: {}", counted(kept, "component")), None),
        ];
        let caption = "The share of least squares that is kept along each principal component, strongest first. Ridge \
                       keeps e/(e + k), where e is the eigenvalue. Principal-component regression keeps all or nothing.";
        Ok(Self::new(Canvas::grid(&panels, 2), caption))
    }
}

fn panel(factors: &[f64], colour: Colour, heading: &str, y_title: Option<&str>) -> Canvas {
    let last = factors.len() as f64;
    let mut panel = Panel::new(
        Scale::whole([1.0, last.max(1.0)], Run::Right(PART[0])),
        Scale::linear([0.0, 1.0], Run::Up(PART[1])),
    );
    let numbered = factors.iter().zip(1u32..).map(|(&factor, component)| (f64::from(component), factor));
    let mut bars = Outline::default();
    if factors.len() > MOST_BARS {
        let tops = numbered.flat_map(|(at, factor)| [(at - 0.5, factor), (at + 0.5, factor)]);
        let around = [(0.5, 0.0)].into_iter().chain(tops).chain([(last + 0.5, 0.0)]);
        bars.line(&around.map(|(x, y)| panel.at(x, y)).collect::<Vec<_>>());
    } else {
        numbered
            .for_each(|(at, factor)| bars.rectangle(panel.at(at - 0.35, 0.0), panel.at(at + 0.35, factor)));
    }
    panel.horizontal("zero", 0.0, ZERO);
    panel.canvas.fill("factors", &bars, colour);
    if factors.is_empty() {
        panel.note("No predictor varies");
    }
    panel.heading(heading);
    panel.finish("Principal component", y_title)
}
