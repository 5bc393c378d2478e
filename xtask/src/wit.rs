pub fn files() -> Vec<(&'static str, String)> {
    Vec::new()
}
