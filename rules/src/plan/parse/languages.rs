//! Checks and a person's tasks, in plans that are not in English. Only the title's stems are looked for.

use crate::plan::document::TaskKind;

/// German, French, Spanish, Portuguese, Russian, Chinese, Japanese and Korean, in that order.
const CHECKING: &str = "prüf verifiz validier vérif verificar verificaci verificaç comprob провер \
    验证 驗證 验收 検証 確認 검증 확인";
/// What a check is of, where it is no feature such as the validation of an address.
const THE_WHOLE: &str = "abschlie abschluss abnahme akzeptanz final test critère criterio critério prueba финал итог критери \
    тест сборк 最终 最終 验收 构建 测试 回归 テスト 動作 ビルド 受け入れ 최종 테스트 빌드 동작";
const WORK: &str = "implement hinzuf schreib erstell ajout écri créer añad agreg escrib crear adicion escrev criar добав напис \
    реализ созда 添加 编写 实现 创建 新增 追加 実装 作成 추가 작성 구현";
const BY_HAND: [&str; 16] = [
    "manueller test",
    "manuelle tests",
    "manuelle prüfung",
    "test manuel",
    "tests manuels",
    "prueba manual",
    "pruebas manuales",
    "teste manual",
    "testes manuais",
    "ручное тестирование",
    "ручная проверка",
    "手动测试",
    "手动验证",
    "手動テスト",
    "手動確認",
    "수동 테스트",
];

/// For a task that names no file to write.
pub fn kind(title: &str, steps: &[&str]) -> Option<TaskKind> {
    let has = |text: &str, stems: &str| {
        let text = text.to_lowercase();
        stems.split_whitespace().any(|stem| text.contains(stem))
    };
    let kind = match () {
        () if BY_HAND.iter().any(|words| title.to_lowercase().contains(words)) => TaskKind::Manual,
        () if has(title, CHECKING) && (has(title, THE_WHOLE) || title.chars().count() <= 2) => TaskKind::Verify,
        () => return None,
    };
    Some(kind).filter(|_| !steps.iter().chain([&title]).any(|text| has(text, WORK)))
}
