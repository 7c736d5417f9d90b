//! Seeded data, and every figure of it.

use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use rand_distr::{Distribution, StandardNormal};
use shrink_core::{Estimator, Matrix, Problem};
use shrink_cpu::Cpu;
use shrink_cv::{CrossValidate, Folds, Resampling};
use shrink_plot::{Along, Columns, Figure, Result, trace_ks};
use shrink_stats::pcr::Pcr;
use shrink_stats::ridge::{Analysis, Ridge};

pub type ElasticNet = shrink_core::ElasticNet<Cpu>;

pub fn normal(count: usize, seed: u64) -> Vec<f64> {
    StandardNormal.sample_iter(Xoshiro256PlusPlus::seed_from_u64(seed)).take(count).collect()
}

pub struct Study {
    /// Column after column.
    pub x: Vec<f64>,
    pub y: Vec<f64>,
    pub names: Vec<String>,
}

impl Study {
    /// Each predictor is correlated with the one before, and up to four of them matter.
    pub fn new(rows: usize, predictors: usize) -> Self {
        let mut x = normal(rows * predictors, 1);
        (rows..x.len()).for_each(|at| x[at] = 0.8 * x[at - rows] + 0.6 * x[at]);
        let mut y = normal(rows, 2);
        for (column, effect) in x.chunks(rows).step_by(1 + predictors / 6).zip([3.0, -2.0, 1.0, 0.5]) {
            y.iter_mut().zip(column).for_each(|(y, x)| *y += effect * x);
        }
        Self { x, y, names: (0..predictors).map(|column| format!("gene_{column}")).collect() }
    }

    pub fn matrix(&self) -> Matrix<'_> {
        Matrix::column_major(&self.x, self.y.len(), self.names.len()).unwrap()
    }

    pub fn problem(&self) -> Problem<'_> {
        Problem::new(self.matrix(), &self.y).unwrap()
    }

    pub fn columns(&self) -> Columns<'_> {
        Columns::new(&self.names)
    }

    pub fn ridge(&self, ks: impl IntoIterator<Item = f64>) -> Analysis {
        Ridge::<Cpu>::new().ks(ks).press(false).analyse(&self.problem()).unwrap()
    }

    /// Fits everything, and passes on the name of each figure and a way to draw it.
    pub fn each_figure(&self, mut visit: impl FnMut(&str, &dyn Fn() -> Result<Figure>)) {
        let (problem, columns, folds) = (self.problem(), self.columns(), || Folds::shuffled(5));
        let lasso = ElasticNet::lasso().cross_validate(&problem, folds()).unwrap();
        visit("paths", &|| Figure::cv_paths(&lasso, &columns, Along::Lambda));
        visit("paths-norm", &|| Figure::paths(lasso.path(), &columns, Along::Norm));
        visit("paths-deviance", &|| Figure::paths(lasso.path(), &columns, Along::Deviance));
        visit("cv-curve", &|| Figure::cv_curve(&lasso));
        let ridge = ElasticNet::ridge().fit(&problem).unwrap();
        visit("paths-ridge", &|| Figure::paths(&ridge, &columns, Along::Lambda));
        let net = ElasticNet::with_alphas([0.25, 0.5, 0.75, 1.0]).cross_validate(&problem, folds()).unwrap();
        visit("cv-curves", &|| Figure::cv_curve(&net));
        visit("cv-map", &|| Figure::cv_map(&net));

        let analysis = self.ridge(trace_ks(&self.ridge([1.0]).eigenvalues));
        let k = Ridge::<Cpu>::new().fit(&problem).map_or(1.0, |choice| choice.k);
        visit("ridge-trace", &|| Figure::ridge_trace(&analysis, &columns, Some(k)));
        visit("bias-variance", &|| Figure::bias_variance(&analysis, Some(k)));
        visit("shrinkage", &|| Figure::shrinkage(&analysis.eigenvalues, Some(k), None));
        let pcr = Pcr::<Cpu>::new().cross_validate(&problem, folds()).unwrap();
        visit("pcr-curve", &|| Figure::pcr_curve(&pcr));

        let model = lasso.one_se();
        let bootstrap =
            ElasticNet::lasso().bootstrap(&problem, model.lambda(), Resampling::rows(40)).unwrap();
        visit("bootstrap", &|| Figure::bootstrap(&bootstrap, &columns));
        let fitted = model.predict(self.matrix()).unwrap();
        let residuals: Vec<f64> = self.y.iter().zip(&fitted).map(|(y, fitted)| y - fitted).collect();
        visit("residuals", &|| Figure::residuals(&fitted, &residuals));
    }
}
