//! The console blocks of the docs, and the commands in the files that users copy.

use certbudget::Code;

#[test]
fn console_blocks_show_real_output() {
    trycmd::TestCases::new().env("COLUMNS", "80").env("NO_COLOR", "1").case("README.md").case("docs/*.md");
}

#[test]
fn every_finding_has_its_section() {
    let page = include_str!("../../docs/findings.md");
    assert_eq!(Code::all().find(|code| !page.contains(&format!("\n### {code}\n"))), None);
}

#[cfg(unix)]
mod integrations {
    use serde_json::Value;

    use crate::support::{BINARY, DAY, Run, Sandbox, at, bundle, numbered, sandbox};

    fn yaml(path: &str) -> Value {
        serde_saphyr::from_str(&std::fs::read_to_string(path).unwrap()).unwrap()
    }

    /// `cargo install` only prints its arguments here: `.ci/run` tries the real one.
    fn shell(dir: &Sandbox, script: &str, variables: &[(&str, &str)]) -> Run {
        let tools = std::path::Path::new(BINARY).parent().unwrap().display();
        let mut command = dir.program("bash");
        command.args(["-eo", "pipefail", "-c", &format!("PATH='{tools}':$PATH; cargo() {{ echo \"$@\"; }}\n{script}")]);
        // Inside a git hook, these would point at the project's own repository.
        std::env::vars()
            .filter(|(name, _)| name.starts_with("GIT_"))
            .for_each(|(name, _)| _ = command.env_remove(name));
        Run::of(command.envs(variables.iter().copied()), "")
    }

    /// A repository of 500 deployed certificates, whose last commit adds so many.
    fn repository(added: usize) -> Sandbox {
        let (deployed, dir) = (numbered("h{n}.example.com", 500), sandbox());
        dir.write("deploy/hosts.txt", &deployed).write("store/all.pem", bundle(&deployed, 30 * DAY));
        dir.write("certbudget.toml", format!("now = {}\n", at(0)))
            .mkdir("tmp")
            .run("record store --ledger ledger.jsonl")
            .exits(0);
        let commit = "git add -A && git -c user.name=test -c user.email=test@example.com -c commit.gpgsign=false commit -qm change";
        shell(&dir, &format!("git init -q && {commit}"), &[]).exits(0);
        shell(dir.write("deploy/hosts.txt", deployed + &numbered("new{n}.example.com", added)), commit, &[]).exits(0);
        dir
    }

    #[test]
    fn the_github_action_and_workflow() {
        let (action, workflow) = (yaml("examples/github/action.yml"), yaml("examples/github/workflow.yml"));
        let steps = &workflow["jobs"]["check"]["steps"];
        let input = |name: &str| steps[2]["with"][name].as_str().unwrap();
        let runner = [("RUNNER_TEMP", "tmp"), ("GITHUB_STEP_SUMMARY", "summary"), ("GITHUB_OUTPUT", "outputs")];
        let variables =
            [[("PLAN", input("plan")), ("ISSUED", input("issued")), ("BASE", input("base"))], runner].concat();
        for (added, status, verdict) in [(50, 0, "fits"), (51, 1, "blocked")] {
            let dir = repository(added);
            shell(&dir, steps[1]["run"].as_str().unwrap(), &[("CERTBUDGET_GIT", "URL")])
                .says("install --locked --git URL certbudget");
            let run = shell(&dir, action["runs"]["steps"][0]["run"].as_str().unwrap(), &variables)
                .exits(status)
                .says("500 held");
            assert_eq!(run.out.contains("::error file=deploy/hosts.txt,line=551,"), status == 1);
            assert!(
                dir.read("summary").contains(verdict) && dir.read("outputs").starts_with(&format!("status={status}\n"))
            );
        }
    }

    #[test]
    fn the_gitlab_job() {
        let job = &yaml("examples/gitlab/gitlab-ci.yml")["certbudget"];
        let script: Vec<&str> = job["script"].as_array().unwrap().iter().map(|line| line.as_str().unwrap()).collect();
        let own =
            job["variables"].as_object().unwrap().iter().map(|(name, value)| (name.as_str(), value.as_str().unwrap()));
        let variables: Vec<_> = own.chain([("CI_MERGE_REQUEST_DIFF_BASE_SHA", "HEAD^"), ("TMPDIR", "tmp")]).collect();
        let dir = repository(51);
        shell(&dir, &script.join("\n"), &variables).exits(1).says("1 refused, 50 new, 500 held");
        assert!(dir.read(job["artifacts"]["paths"][0].as_str().unwrap()).contains("blocked"));
    }

    #[test]
    fn the_pre_commit_hooks() {
        let (local, published) = (yaml("examples/pre-commit/pre-commit-config.yaml"), yaml(".pre-commit-hooks.yaml"));
        shell(&repository(50), local["repos"][0]["hooks"][0]["entry"].as_str().unwrap(), &[]).exits(0).says("500 held");
        shell(&repository(51), &format!("{} deploy --held ledger.jsonl", published[0]["entry"].as_str().unwrap()), &[])
            .exits(1);
    }

    #[test]
    fn the_cron_job_writes_the_metrics_that_the_alerts_read() {
        let (table, dir) = (include_str!("../../examples/cron/certbudget.cron"), repository(1));
        for (_, command) in table.lines().filter_map(|line| line.split_once(" root ")) {
            shell(&dir, command, &[("STORE", "store"), ("LEDGER", "cron.jsonl"), ("METRICS", "metrics.prom")]).exits(0);
        }
        let (alerts, metrics) = (include_str!("../../examples/cron/alerts.yml"), dir.read("metrics.prom"));
        let named =
            alerts.split(|c: char| !c.is_ascii_lowercase() && c != '_').filter(|word| word.starts_with("certbudget_"));
        assert_eq!(named.inspect(|name| assert!(metrics.contains(&format!("# TYPE {name} ")), "{name}")).count(), 5);
    }
}

#[test]
fn the_core_touches_nothing_outside() {
    for folder in ["bulk", "diagnose", "engine", "jobs", "model", "name", "policy", "remedy", "report"] {
        for file in std::fs::read_dir(format!("src/{folder}")).unwrap().map(|entry| entry.unwrap().path()) {
            let code = std::fs::read_to_string(&file).unwrap();
            let outside =
                ["crate::input", "crate::render", "crate::output", "std::fs", "std::io", "std::env", "SystemTime"];
            assert_eq!(outside.into_iter().find(|word| code.contains(word)), None, "{}", file.display());
        }
    }
}
