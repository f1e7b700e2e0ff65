package io.github.corralcache.core;

import java.util.List;
import java.util.Set;
import org.springframework.core.annotation.AnnotatedElementUtils;
import org.springframework.util.ClassUtils;
import org.springframework.web.ErrorResponse;
import org.springframework.web.bind.annotation.ResponseStatus;

/** Tells the exceptions that concern one request, such as "not found", from those that say the origin is in trouble. */
record OrdinaryExceptions(List<Class<? extends Throwable>> added) {
    private static final boolean WEB_PRESENT =
            ClassUtils.isPresent("org.springframework.web.ErrorResponse", OrdinaryExceptions.class.getClassLoader());
    /** Names, since most of these libraries may be missing. */
    private static final Set<String> KNOWN = Set.of(
            "java.lang.IllegalArgumentException",
            "java.lang.InterruptedException",
            "java.util.NoSuchElementException",
            "java.util.concurrent.CancellationException",
            "jakarta.persistence.NoResultException",
            "jakarta.validation.ValidationException",
            "org.springframework.dao.EmptyResultDataAccessException",
            "org.springframework.orm.ObjectRetrievalFailureException",
            "org.springframework.security.access.AccessDeniedException",
            "org.springframework.security.core.AuthenticationException",
            "org.springframework.web.client.HttpClientErrorException");

    boolean include(Throwable failure) {
        for (Class<?> type = failure.getClass(); type != null; type = type.getSuperclass()) {
            if (added.contains(type) || KNOWN.contains(type.getName()) || type.getName().endsWith("NotFoundException")) {
                return true;
            }
        }
        return WEB_PRESENT && Web.isClientError(failure);
    }

    /** Loaded only if spring-web is there. */
    private static final class Web {
        static boolean isClientError(Throwable failure) {
            if (failure instanceof ErrorResponse response) {
                return response.getStatusCode().is4xxClientError();
            }
            ResponseStatus status = AnnotatedElementUtils.findMergedAnnotation(failure.getClass(), ResponseStatus.class);
            return status != null && status.code().is4xxClientError();
        }
    }
}
