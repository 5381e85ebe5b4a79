package dev.sluice;

import static com.tngtech.archunit.base.DescribedPredicate.not;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.belongToAnyOf;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.resideInAnyPackage;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;
import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.domain.JavaModifier;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import java.time.Clock;
import java.time.InstantSource;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class LayeringTest {
  private static final JavaClasses CORE =
      new ClassFileImporter()
          .withImportOption(new ImportOption.DoNotIncludeTests())
          .withImportOption(location -> !location.contains("testkit"))
          .importPackages("dev.sluice");

  @Test
  void machineryHasNoCycles() {
    slices().matching("dev.sluice.internal.(*)..").should().beFreeOfCycles().check(CORE);
  }

  @Test
  void onlyTheClientKnowsTheCallPathAndNothingKnowsTheClient() {
    noClasses()
        .that(not(belongToAnyOf(Sluice.class)))
        .and()
        .resideOutsideOfPackage("..internal.call")
        .should()
        .dependOnClassesThat(resideInAnyPackage("..internal.call").or(belongToAnyOf(Sluice.class)))
        .check(CORE);
    noClasses()
        .that()
        .resideOutsideOfPackages(
            "..internal.call", "..internal.admission", "..internal.ledger", "..internal.http")
        .should()
        .dependOnClassesThat()
        .resideInAnyPackage("..internal.admission", "..internal.ledger", "..internal.http")
        .check(CORE);
  }

  @Test
  void quotaArithmeticHasNoClockLockOrSocket() {
    noClasses()
        .that()
        .resideInAPackage("..internal.ledger")
        .should()
        .dependOnClassesThat(
            resideInAnyPackage("java.util.concurrent..", "java.io..", "java.net..", "okhttp3..")
                .or(belongToAnyOf(InstantSource.class, Clock.class, System.class, Thread.class)))
        .check(CORE);
  }

  @Test
  void publicSignaturesNameNoLibraryAndNoMachinery() {
    Stream<JavaClass> named =
        CORE.stream()
            .filter(
                type ->
                    !type.getPackageName().contains(".internal")
                        && type.getModifiers().contains(JavaModifier.PUBLIC))
            .flatMap(type -> type.getMembers().stream())
            .filter(
                member ->
                    member.getModifiers().contains(JavaModifier.PUBLIC)
                        || member.getModifiers().contains(JavaModifier.PROTECTED))
            .flatMap(member -> member.getAllInvolvedRawTypes().stream());

    assertThat(named.map(JavaClass::getName).distinct())
        .isNotEmpty()
        .allMatch(
            name ->
                name.equals("okhttp3.OkHttpClient")
                    || !name.matches("(com|io|okhttp3|okio|org|dev\\.sluice\\.internal)\\..*"));
  }
}
