# params.yaml → notebooks/train.ipynb → data/runs → a figure's notebook → data/figures
# Git tracks every output, hence `cache: false`.
# params.yaml is among the `deps`: as `params`, each stage would copy it into dvc.lock, and DVC would
# spend longer on that file than on the figures.
# A table of settings reads the library's defaults, so it depends on all of the library.
stages:
  train:
    foreach: ${experiments}
    do:
      cmd: python -m thesis_lib stage ${key}
      deps:
        - notebooks/train.ipynb
        - params.yaml
        - methods
        - thesis_lib/config.py
        - thesis_lib/protocols.py
        - thesis_lib/core
        - thesis_lib/engine
        - thesis_lib/envs
        - thesis_lib/goal_spaces
        - thesis_lib/learners
        - thesis_lib/nn
        - thesis_lib/representation
        - thesis_lib/rewards
        - thesis_lib/selectors
        - thesis_lib/experiments/fixtures.py
        - thesis_lib/experiments/methods.py
      outs:
        # Kept between runs of the stage: the store itself decides which runs are still valid.
        - data/runs/${key}: {cache: false, persist: true}
        - data/fixtures/${key}.json: {cache: false, persist: true}
      metrics:
        - data/summaries/${key}.json: {cache: false}
      plots:
        - data/summaries/${key}.csv:
            {cache: false, template: thesis_lib/analysis/dvc_plot.json, x: percent_of_run, y: coverage}

  figure_2_4:
    cmd: python -m thesis_lib draw figure_2_4
    deps: [notebooks/figure_2_4.ipynb, params.yaml, thesis_lib/analysis, data/runs/her_limits]
    outs:
      - data/figures/figure_2_4.png: {cache: false}
      - data/figures/figure_2_4.pdf: {cache: false}
      - data/figures/figure_2_4.csv: {cache: false}

  figure_2_5:
    cmd: python -m thesis_lib draw figure_2_5
    deps: [notebooks/figure_2_5.ipynb, params.yaml, thesis_lib/analysis]
    outs:
      - data/figures/figure_2_5.png: {cache: false}
      - data/figures/figure_2_5.pdf: {cache: false}
      - data/figures/figure_2_5.csv: {cache: false}

  figure_4_1:
    cmd: python -m thesis_lib draw figure_4_1
    deps: [notebooks/figure_4_1.ipynb, params.yaml, thesis_lib/analysis,
           thesis_lib/selectors/samplers/svgd.py]
    outs:
      - data/figures/figure_4_1.png: {cache: false}
      - data/figures/figure_4_1.pdf: {cache: false}
      - data/figures/figure_4_1.csv: {cache: false}

  figure_4_3:
    cmd: python -m thesis_lib draw figure_4_3
    deps: [notebooks/figure_4_3.ipynb, params.yaml, thesis_lib/analysis,
           thesis_lib/selectors/models/target.py]
    outs:
      - data/figures/figure_4_3.png: {cache: false}
      - data/figures/figure_4_3.pdf: {cache: false}
      - data/figures/figure_4_3.csv: {cache: false}

  figure_4_4:
    cmd: python -m thesis_lib draw figure_4_4
    deps: [notebooks/figure_4_4.ipynb, params.yaml, thesis_lib/analysis, data/runs/coverage]
    outs:
      - data/figures/figure_4_4.png: {cache: false}
      - data/figures/figure_4_4.pdf: {cache: false}
      - data/figures/figure_4_4.csv: {cache: false}
      - data/figures/figure_4_4_aggregates.png: {cache: false}
      - data/figures/figure_4_4_aggregates.pdf: {cache: false}
      - data/figures/figure_4_4_aggregates.csv: {cache: false}

  figure_4_5:
    cmd: python -m thesis_lib draw figure_4_5
    deps: [notebooks/figure_4_5.ipynb, params.yaml, thesis_lib/analysis, data/runs/coverage]
    outs:
      - data/figures/figure_4_5.png: {cache: false}
      - data/figures/figure_4_5.pdf: {cache: false}
      - data/figures/figure_4_5.csv: {cache: false}

  figure_4_6:
    cmd: python -m thesis_lib draw figure_4_6
    deps: [notebooks/figure_4_6.ipynb, params.yaml, thesis_lib/analysis, data/runs/coverage]
    outs:
      - data/figures/figure_4_6.png: {cache: false}
      - data/figures/figure_4_6.pdf: {cache: false}
      - data/figures/figure_4_6.csv: {cache: false}

  figure_4_7:
    cmd: python -m thesis_lib draw figure_4_7
    deps: [notebooks/figure_4_7.ipynb, params.yaml, thesis_lib/analysis, data/runs/coverage,
           data/runs/recovery, data/runs/recovery_capped, data/runs/recovery_uncapped]
    outs:
      - data/figures/figure_4_7_capped.png: {cache: false}
      - data/figures/figure_4_7_capped.pdf: {cache: false}
      - data/figures/figure_4_7_capped.csv: {cache: false}
      - data/figures/figure_4_7_uncapped.png: {cache: false}
      - data/figures/figure_4_7_uncapped.pdf: {cache: false}
      - data/figures/figure_4_7_uncapped.csv: {cache: false}
      - data/figures/figure_4_7.png: {cache: false}
      - data/figures/figure_4_7.pdf: {cache: false}
      - data/figures/figure_4_7.csv: {cache: false}

  figure_4_8:
    cmd: python -m thesis_lib draw figure_4_8
    deps: [notebooks/figure_4_8.ipynb, params.yaml, thesis_lib/analysis, data/runs/coverage]
    outs:
      - data/figures/figure_4_8.png: {cache: false}
      - data/figures/figure_4_8.pdf: {cache: false}
      - data/figures/figure_4_8.csv: {cache: false}
      - data/figures/figure_4_8.gif: {cache: false}

  figure_4_9:
    cmd: python -m thesis_lib draw figure_4_9
    deps: [notebooks/figure_4_9.ipynb, params.yaml, thesis_lib/analysis, data/runs/coverage,
           data/runs/difficulty]
    outs:
      - data/figures/figure_4_9.png: {cache: false}
      - data/figures/figure_4_9.pdf: {cache: false}
      - data/figures/figure_4_9.csv: {cache: false}

  figure_4_10:
    cmd: python -m thesis_lib draw figure_4_10
    deps: [notebooks/figure_4_10.ipynb, params.yaml, thesis_lib/analysis, data/runs/coverage,
           data/runs/targets]
    outs:
      - data/figures/figure_4_10.png: {cache: false}
      - data/figures/figure_4_10.pdf: {cache: false}
      - data/figures/figure_4_10.csv: {cache: false}

  figure_4_11:
    cmd: python -m thesis_lib draw figure_4_11
    deps: [notebooks/figure_4_11.ipynb, params.yaml, thesis_lib/analysis, data/runs/coverage,
           data/runs/samplers]
    outs:
      - data/figures/figure_4_11.png: {cache: false}
      - data/figures/figure_4_11.pdf: {cache: false}
      - data/figures/figure_4_11.csv: {cache: false}

  figure_4_4_robots:
    cmd: python -m thesis_lib draw figure_4_4_robots
    deps: [notebooks/figure_4_4_robots.ipynb, params.yaml, thesis_lib/analysis, data/runs/robotics,
           data/runs/untrained]
    outs:
      - data/figures/figure_4_4_robots.png: {cache: false}
      - data/figures/figure_4_4_robots.pdf: {cache: false}
      - data/figures/figure_4_4_robots.csv: {cache: false}
      - data/figures/figure_4_4_robots_loose.png: {cache: false}
      - data/figures/figure_4_4_robots_loose.pdf: {cache: false}
      - data/figures/figure_4_4_robots_loose.csv: {cache: false}

  figure_4_7_robots:
    cmd: python -m thesis_lib draw figure_4_7_robots
    deps: [notebooks/figure_4_7_robots.ipynb, params.yaml, thesis_lib/analysis, data/runs/robotics,
           data/runs/robot_recovery]
    outs:
      - data/figures/figure_4_7_robots.png: {cache: false}
      - data/figures/figure_4_7_robots.pdf: {cache: false}
      - data/figures/figure_4_7_robots.csv: {cache: false}

  robots:
    cmd: python -m thesis_lib draw robots
    deps: [notebooks/robots.ipynb, params.yaml, thesis_lib/analysis,
           thesis_lib/envs/robots, thesis_lib/video.py, data/runs/robotics,
           data/runs/stock_robots, data/runs/beyond_robots]
    outs:
      - data/figures/robots_best.png: {cache: false}
      - data/figures/robots_best.pdf: {cache: false}
      - data/figures/robots_best.csv: {cache: false}
      - data/figures/robots_tasks.png: {cache: false}
      - data/figures/robots_tasks.pdf: {cache: false}
      - data/figures/robots_tasks.csv: {cache: false}
      - data/figures/robots_stock.png: {cache: false}
      - data/figures/robots_stock.pdf: {cache: false}
      - data/figures/robots_stock.csv: {cache: false}
      - data/figures/robots_paths.png: {cache: false}
      - data/figures/robots_paths.pdf: {cache: false}
      - data/figures/robots_paths.csv: {cache: false}
      - data/figures/robots_AntMaze.gif: {cache: false}
      - data/figures/robots_FetchPickAndPlaceHard.gif: {cache: false}
      - data/figures/robots_FetchReachStuck.gif: {cache: false}
      - data/figures/robots_FetchPushMaze.gif: {cache: false}

  coverage_long:
    cmd: python -m thesis_lib draw coverage_long
    deps: [notebooks/coverage_long.ipynb, params.yaml, thesis_lib/analysis, data/runs/coverage_long]
    outs:
      - data/figures/coverage_long.png: {cache: false}
      - data/figures/coverage_long.pdf: {cache: false}
      - data/figures/coverage_long.csv: {cache: false}

  raw_inputs:
    cmd: python -m thesis_lib draw raw_inputs
    deps: [notebooks/raw_inputs.ipynb, params.yaml, thesis_lib/analysis, data/runs/coverage,
           data/runs/raw_inputs]
    outs:
      - data/figures/raw_inputs.png: {cache: false}
      - data/figures/raw_inputs.pdf: {cache: false}
      - data/figures/raw_inputs.csv: {cache: false}

  figure_5_5:
    cmd: python -m thesis_lib draw figure_5_5
    deps: [notebooks/figure_5_5.ipynb, params.yaml, thesis_lib/analysis, data/runs/representation,
           data/runs/droide_long]
    outs:
      - data/figures/figure_5_5.png: {cache: false}
      - data/figures/figure_5_5.pdf: {cache: false}
      - data/figures/figure_5_5.csv: {cache: false}
      - data/figures/figure_5_5_aggregates.png: {cache: false}
      - data/figures/figure_5_5_aggregates.pdf: {cache: false}
      - data/figures/figure_5_5_aggregates.csv: {cache: false}
      - data/figures/figure_5_5_long.png: {cache: false}
      - data/figures/figure_5_5_long.pdf: {cache: false}
      - data/figures/figure_5_5_long.csv: {cache: false}

  small_frames:
    cmd: python -m thesis_lib draw small_frames
    deps: [notebooks/small_frames.ipynb, params.yaml, thesis_lib/analysis, data/runs/representation,
           data/runs/representation_small]
    outs:
      - data/figures/small_frames.png: {cache: false}
      - data/figures/small_frames.pdf: {cache: false}
      - data/figures/small_frames.csv: {cache: false}

  figure_5_6:
    cmd: python -m thesis_lib draw figure_5_6
    deps: [notebooks/figure_5_6.ipynb, params.yaml, thesis_lib/analysis, data/runs/representation]
    outs:
      - data/figures/figure_5_6.png: {cache: false}
      - data/figures/figure_5_6.pdf: {cache: false}
      - data/figures/figure_5_6.csv: {cache: false}
      - data/figures/figure_5_6_frames.png: {cache: false}
      - data/figures/figure_5_6_frames.pdf: {cache: false}
      - data/figures/figure_5_6_frames.csv: {cache: false}

  figure_5_7:
    cmd: python -m thesis_lib draw figure_5_7
    deps: [notebooks/figure_5_7.ipynb, params.yaml, thesis_lib/analysis, data/runs/representation]
    outs:
      - data/figures/figure_5_7.png: {cache: false}
      - data/figures/figure_5_7.pdf: {cache: false}
      - data/figures/figure_5_7.csv: {cache: false}
      - data/figures/figure_5_7.gif: {cache: false}

  figure_5_8:
    cmd: python -m thesis_lib draw figure_5_8
    deps: [notebooks/figure_5_8.ipynb, params.yaml, thesis_lib/analysis, data/runs/representation]
    outs:
      - data/figures/figure_5_8.png: {cache: false}
      - data/figures/figure_5_8.pdf: {cache: false}
      - data/figures/figure_5_8.csv: {cache: false}

  figure_5_10:
    cmd: python -m thesis_lib draw figure_5_10
    deps: [notebooks/figure_5_10.ipynb, params.yaml, thesis_lib/analysis, data/runs/latent_goals]
    outs:
      - data/figures/figure_5_10.png: {cache: false}
      - data/figures/figure_5_10.pdf: {cache: false}
      - data/figures/figure_5_10.csv: {cache: false}
      - data/figures/figure_5_10_aggregates.png: {cache: false}
      - data/figures/figure_5_10_aggregates.pdf: {cache: false}
      - data/figures/figure_5_10_aggregates.csv: {cache: false}

  beyond_selectors:
    cmd: python -m thesis_lib draw beyond_selectors
    deps: [notebooks/beyond_selectors.ipynb, params.yaml, thesis_lib/analysis, data/runs/coverage,
           data/runs/beyond]
    outs:
      - data/figures/beyond_selectors.png: {cache: false}
      - data/figures/beyond_selectors.pdf: {cache: false}
      - data/figures/beyond_selectors.csv: {cache: false}
      - data/figures/leaderboard.md: {cache: false}
      - data/tables/leaderboard.csv: {cache: false}
      - data/tables/leaderboard.tex: {cache: false}

  beyond_best:
    cmd: python -m thesis_lib draw beyond_best
    deps: [notebooks/beyond_best.ipynb, params.yaml, thesis_lib/analysis, data/runs/coverage,
           data/runs/beyond, data/runs/beyond_large, data/runs/beyond_largest,
           data/runs/beyond_recovery]
    outs:
      - data/figures/beyond_best.png: {cache: false}
      - data/figures/beyond_best.pdf: {cache: false}
      - data/figures/beyond_best.csv: {cache: false}
      - data/figures/beyond_runs.png: {cache: false}
      - data/figures/beyond_runs.pdf: {cache: false}
      - data/figures/beyond_runs.csv: {cache: false}

  beyond_pixels:
    cmd: python -m thesis_lib draw beyond_pixels
    deps: [notebooks/beyond_pixels.ipynb, params.yaml, thesis_lib/analysis,
           data/runs/latent_goals, data/runs/beyond_pixels]
    outs:
      - data/figures/beyond_pixels.png: {cache: false}
      - data/figures/beyond_pixels.pdf: {cache: false}
      - data/figures/beyond_pixels.csv: {cache: false}

  beyond_dynamics:
    cmd: python -m thesis_lib draw beyond_dynamics
    deps: [notebooks/beyond_dynamics.ipynb, params.yaml, thesis_lib/analysis,
           data/runs/representation, data/runs/beyond_dynamics]
    outs:
      - data/figures/beyond_dynamics.png: {cache: false}
      - data/figures/beyond_dynamics.pdf: {cache: false}
      - data/figures/beyond_dynamics.csv: {cache: false}

  beyond_scenes:
    cmd: python -m thesis_lib draw beyond_scenes
    deps: [notebooks/beyond_scenes.ipynb, params.yaml, thesis_lib/analysis, data/runs/beyond_clutter,
           data/runs/beyond_camera]
    outs:
      - data/figures/beyond_scenes.png: {cache: false}
      - data/figures/beyond_scenes.pdf: {cache: false}
      - data/figures/beyond_scenes.csv: {cache: false}
      - data/figures/beyond_reconstructions.png: {cache: false}
      - data/figures/beyond_reconstructions.pdf: {cache: false}
      - data/figures/beyond_reconstructions.csv: {cache: false}

  beyond_door:
    cmd: python -m thesis_lib draw beyond_door
    deps: [notebooks/beyond_door.ipynb, params.yaml, thesis_lib/analysis, data/runs/beyond_door]
    outs:
      - data/figures/beyond_door.png: {cache: false}
      - data/figures/beyond_door.pdf: {cache: false}
      - data/figures/beyond_door.csv: {cache: false}

  survey_modules:
    cmd: python -m thesis_lib draw survey_modules
    deps: [notebooks/survey_modules.ipynb, params.yaml, thesis_lib/analysis, data/runs/survey_modules]
    outs:
      - data/figures/survey_modules.png: {cache: false}
      - data/figures/survey_modules.pdf: {cache: false}
      - data/figures/survey_modules.csv: {cache: false}

  survey_distractors:
    cmd: python -m thesis_lib draw survey_distractors
    deps: [notebooks/survey_distractors.ipynb, params.yaml, thesis_lib/analysis, data/runs/survey_distractors]
    outs:
      - data/figures/survey_distractors.png: {cache: false}
      - data/figures/survey_distractors.pdf: {cache: false}
      - data/figures/survey_distractors.csv: {cache: false}

  survey_predicates:
    cmd: python -m thesis_lib draw survey_predicates
    deps: [notebooks/survey_predicates.ipynb, params.yaml, thesis_lib/analysis, data/runs/survey_predicates]
    outs:
      - data/figures/survey_predicates.png: {cache: false}
      - data/figures/survey_predicates.pdf: {cache: false}
      - data/figures/survey_predicates.csv: {cache: false}

  survey_language:
    cmd: python -m thesis_lib draw survey_language
    deps: [notebooks/survey_language.ipynb, params.yaml, thesis_lib/analysis, data/runs/survey_language]
    outs:
      - data/figures/survey_language.png: {cache: false}
      - data/figures/survey_language.pdf: {cache: false}
      - data/figures/survey_language.csv: {cache: false}

  survey_mixtures:
    cmd: python -m thesis_lib draw survey_mixtures
    deps: [notebooks/survey_mixtures.ipynb, params.yaml, thesis_lib/analysis, data/runs/survey_mixtures]
    outs:
      - data/figures/survey_mixtures.png: {cache: false}
      - data/figures/survey_mixtures.pdf: {cache: false}
      - data/figures/survey_mixtures.csv: {cache: false}

  survey_skills:
    cmd: python -m thesis_lib draw survey_skills
    deps: [notebooks/survey_skills.ipynb, params.yaml, thesis_lib/analysis, data/runs/survey_skills]
    outs:
      - data/figures/survey_skills.png: {cache: false}
      - data/figures/survey_skills.pdf: {cache: false}
      - data/figures/survey_skills.csv: {cache: false}

  survey_similarity:
    cmd: python -m thesis_lib draw survey_similarity
    deps: [notebooks/survey_similarity.ipynb, params.yaml, thesis_lib/analysis, data/runs/survey_similarity]
    outs:
      - data/figures/survey_similarity.png: {cache: false}
      - data/figures/survey_similarity.pdf: {cache: false}
      - data/figures/survey_similarity.csv: {cache: false}

  survey_distance:
    cmd: python -m thesis_lib draw survey_distance
    deps: [notebooks/survey_distance.ipynb, params.yaml, thesis_lib/analysis, data/runs/survey_distance]
    outs:
      - data/figures/survey_distance.png: {cache: false}
      - data/figures/survey_distance.pdf: {cache: false}
      - data/figures/survey_distance.csv: {cache: false}

  survey_contrastive:
    cmd: python -m thesis_lib draw survey_contrastive
    deps: [notebooks/survey_contrastive.ipynb, params.yaml, thesis_lib/analysis, data/runs/survey_contrastive]
    outs:
      - data/figures/survey_contrastive.png: {cache: false}
      - data/figures/survey_contrastive.pdf: {cache: false}
      - data/figures/survey_contrastive.csv: {cache: false}

  survey_return:
    cmd: python -m thesis_lib draw survey_return
    deps: [notebooks/survey_return.ipynb, params.yaml, thesis_lib/analysis, data/runs/survey_return]
    outs:
      - data/figures/survey_return.png: {cache: false}
      - data/figures/survey_return.pdf: {cache: false}
      - data/figures/survey_return.csv: {cache: false}

  survey_hierarchy:
    cmd: python -m thesis_lib draw survey_hierarchy
    deps: [notebooks/survey_hierarchy.ipynb, params.yaml, thesis_lib/analysis, data/runs/survey_hierarchy]
    outs:
      - data/figures/survey_hierarchy.png: {cache: false}
      - data/figures/survey_hierarchy.pdf: {cache: false}
      - data/figures/survey_hierarchy.csv: {cache: false}

  survey_teacher:
    cmd: python -m thesis_lib draw survey_teacher
    deps: [notebooks/survey_teacher.ipynb, params.yaml, thesis_lib/analysis, data/runs/survey_teacher]
    outs:
      - data/figures/survey_teacher.png: {cache: false}
      - data/figures/survey_teacher.pdf: {cache: false}
      - data/figures/survey_teacher.csv: {cache: false}

  survey_geodesic:
    cmd: python -m thesis_lib draw survey_geodesic
    deps: [notebooks/survey_geodesic.ipynb, params.yaml, thesis_lib/analysis, data/runs/survey_geodesic]
    outs:
      - data/figures/survey_geodesic.png: {cache: false}
      - data/figures/survey_geodesic.pdf: {cache: false}
      - data/figures/survey_geodesic.csv: {cache: false}

  survey_table_1:
    cmd: python -m thesis_lib draw survey_table_1
    deps: [notebooks/survey_table_1.ipynb, params.yaml, thesis_lib/analysis, data/runs/coverage,
           data/runs/representation, data/runs/survey_modules, data/runs/survey_distractors,
           data/runs/survey_predicates, data/runs/survey_language, data/runs/survey_mixtures,
           data/runs/survey_skills, data/runs/survey_similarity, data/runs/survey_distance,
           data/runs/survey_contrastive, data/runs/survey_return, data/runs/survey_hierarchy,
           data/runs/survey_teacher, data/runs/survey_geodesic]
    outs:
      - data/figures/survey_table_1.md: {cache: false}
      - data/tables/survey_table_1.csv: {cache: false}
      - data/tables/survey_table_1.tex: {cache: false}
      - data/figures/survey_effects.md: {cache: false}
      - data/tables/survey_effects.csv: {cache: false}
      - data/tables/survey_effects.tex: {cache: false}

  table_5_1:
    cmd: python -m thesis_lib draw table_5_1
    deps: [notebooks/table_5_1.ipynb, params.yaml, thesis_lib]
    outs:
      - data/figures/table_5_1.md: {cache: false}
      - data/tables/table_5_1.csv: {cache: false}
      - data/tables/table_5_1.tex: {cache: false}

  table_5_2:
    cmd: python -m thesis_lib draw table_5_2
    deps: [notebooks/table_5_2.ipynb, params.yaml, thesis_lib]
    outs:
      - data/figures/table_5_2.md: {cache: false}
      - data/tables/table_5_2.csv: {cache: false}
      - data/tables/table_5_2.tex: {cache: false}

  table_a_1:
    cmd: python -m thesis_lib draw table_a_1
    deps: [notebooks/table_a_1.ipynb, params.yaml, thesis_lib]
    outs:
      - data/figures/table_a_1.md: {cache: false}
      - data/tables/table_a_1.csv: {cache: false}
      - data/tables/table_a_1.tex: {cache: false}

  table_a_2:
    cmd: python -m thesis_lib draw table_a_2
    deps: [notebooks/table_a_2.ipynb, params.yaml, thesis_lib]
    outs:
      - data/figures/table_a_2.md: {cache: false}
      - data/tables/table_a_2.csv: {cache: false}
      - data/tables/table_a_2.tex: {cache: false}
      - data/figures/table_a_svgg.md: {cache: false}
      - data/tables/table_a_svgg.csv: {cache: false}
      - data/tables/table_a_svgg.tex: {cache: false}

  table_a_3:
    cmd: python -m thesis_lib draw table_a_3
    deps: [notebooks/table_a_3.ipynb, params.yaml, thesis_lib]
    outs:
      - data/figures/table_a_3.md: {cache: false}
      - data/tables/table_a_3.csv: {cache: false}
      - data/tables/table_a_3.tex: {cache: false}

  table_b_1:
    cmd: python -m thesis_lib draw table_b_1
    deps: [notebooks/table_b_1.ipynb, params.yaml, thesis_lib]
    outs:
      - data/figures/table_b_1.md: {cache: false}
      - data/tables/table_b_1.csv: {cache: false}
      - data/tables/table_b_1.tex: {cache: false}
      - data/figures/table_b_droide.md: {cache: false}
      - data/tables/table_b_droide.csv: {cache: false}
      - data/tables/table_b_droide.tex: {cache: false}
      - data/figures/table_b_skewfit.md: {cache: false}
      - data/tables/table_b_skewfit.csv: {cache: false}
      - data/tables/table_b_skewfit.tex: {cache: false}

  claims:
    cmd: python -m thesis_lib draw claims
    deps: [notebooks/claims.ipynb, params.yaml, thesis_lib/analysis, data/runs/coverage,
           data/runs/her_limits, data/runs/recovery, data/runs/difficulty, data/runs/targets,
           data/runs/samplers, data/runs/raw_inputs, data/runs/representation,
           data/runs/latent_goals, data/runs/droide_long, data/runs/beyond, data/runs/beyond_large,
           data/runs/beyond_pixels, data/runs/beyond_door, data/runs/stock_robots,
           data/runs/robotics, data/runs/untrained, data/runs/robot_recovery,
           data/runs/beyond_largest, data/runs/beyond_recovery, data/runs/recovery_uncapped,
           data/runs/recovery_capped, data/runs/coverage_long, data/runs/beyond_dynamics,
           data/runs/beyond_clutter, data/runs/beyond_camera, data/runs/representation_small,
           data/runs/beyond_robots]
    outs:
      - data/figures/claims.md: {cache: false}
      - data/tables/claims.csv: {cache: false}
      - data/tables/claims.tex: {cache: false}
      - data/figures/findings.md: {cache: false}
      - data/tables/findings.csv: {cache: false}
      - data/tables/findings.tex: {cache: false}
      - data/figures/figures.md: {cache: false}
      - data/tables/figures.csv: {cache: false}
      - data/tables/figures.tex: {cache: false}

  # JupyterLab opens this notebook and saves its kernel's metadata in it, so it is no dependency.
  start:
    cmd: python -m thesis_lib draw start
    deps: [params.yaml, thesis_lib/analysis, data/tables/claims.csv, data/tables/figures.csv]
